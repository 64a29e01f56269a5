#include "spotwise/wording.hpp"

#include <gtest/gtest.h>

namespace spotwise::test {
namespace {

TEST(Wording, NamesEachLanguagesArguments) {
  EXPECT_EQ(reword("--max-draws (3) is below --draws (9)", Language::python), "`max_draws` (3) is below `draws` (9)");
  EXPECT_EQ(reword("give --positions, or --spatial-neighbours 0", Language::python),
            "give `obsm[\"spatial\"]`, or `spatial_neighbours=0`");
  EXPECT_EQ(reword("give --positions, or --spatial-neighbours 0", Language::r),
            "give `positions`, or `spatial_neighbours = 0`");
  EXPECT_EQ(reword("Give --replicate-key 'pig' to count them, or --replicate-key sample.", Language::r),
            "Give `replicate_key = \"pig\"` to count them, or `replicate_key = \"sample\"`.");
  EXPECT_EQ(reword("with --layer if they are", Language::r), "with `assay` if they are");
}

TEST(Wording, LeavesUsersTextAlone) {
  for (const std::string text : {"the type 'CD4 --naive' of a--b.h5ad", "in '--x', 'Crohn's --y' and ('--z')"})
    EXPECT_EQ(reword(text, Language::python), text);
  EXPECT_EQ(reword("the sheet's spots' --seed, not 'a'", Language::python), "the sheet's spots' `seed`, not 'a'");
  const std::string endless = "'" + std::string(1'000'000, 'x');
  EXPECT_EQ(reword(endless + " --seed", Language::python), endless + " `seed`");
}

}  // namespace
}  // namespace spotwise::test
