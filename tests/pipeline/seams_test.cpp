// A new estimator and a new output reach the files, the report and the objects without a change to any of those.
#include <fstream>

#include "app/jobs.hpp"
#include "app/simulate/simulate.hpp"
#include "formats/h5ad/frame.hpp"
#include "formats/input.hpp"
#include "formats/json.hpp"
#include "pipeline/estimators/learning.hpp"
#include "pipeline/outputs.hpp"
#include "support.hpp"

namespace spotwise {
namespace {

using testing::ElementsAreArray;

constexpr Index spots = 600;
constexpr Index types = 4;

/// Gives the whole of a spot to the type that the likelihood favours.
class WinnerTakesAll final : public Estimator {
 public:
  [[nodiscard]] Traits traits() const override { return {.layers = {"before"}, .caveat = "This is a toy."}; }
  [[nodiscard]] Memory memory(const JobSize& /*size*/, const Settings& /*settings*/) const override {
    return {.applying = 2e9};
  }
  [[nodiscard]] Learned learn(Material material, TissueReader& tissue, const Curve& /*curve*/,
                              RunLog& log) const override {
    return learn_likelihood(material, tissue, log);
  }
  [[nodiscard]] RawEstimate apply(const Application& job, Curve curve, WorkAhead ahead, RunLog& log) const override {
    RawEstimate estimate = likelihood_estimator().apply(job, std::move(curve), std::move(ahead), log);
    estimate.read = [read = estimate.read](Range rows, std::span<Table> tables) {
      read(rows, tables);
      Table& values = tables[0];
      for (Index i = 0; i < values.rows; ++i) {
        const Real most = std::ranges::max(values.row(i));
        for (Index k = 0; k < values.columns; ++k) values(i, k) = values(i, k) == most ? 1 : 0;
      }
    };
    return estimate;
  }
};

/// Each spot's leading type, by name.
Derivation winner() {
  return {{{"winner", Output::Kind::category, true}},
          [](const Request&) { return true; },
          [](const Plan& /*plan*/, const Analysis& done) {
            return [&done](Range /*rows*/, const Table& fractions, std::span<Output> outputs) {
              Factor winners{done.estimates.types, {}};
              for (Index i = 0; i < fractions.rows; ++i) {
                const std::span<const Real> row = fractions.row(i);
                winners.codes.push_back(static_cast<SmallIndex>(std::ranges::max_element(row) - row.begin()));
              }
              outputs[0].values = winners;
            };
          }};
}

class Seams : public testing::Test {
 protected:
  Seams() {
    methods_.derivations.push_back(winner());
    simulate(test::context(), {.spots = spots, .types = types, .genes = 200, .reference_cells = 200}, {folder_, true});
    job_.reference = folder_ / "reference.h5ad";
    job_.spatial = {folder_ / "spots.h5ad"};
    job_.out = {folder_ / "out", true};
    job_.settings.gcn_weight = 0;
  }
  ~Seams() override {
    test::world().together([] {});
    test::world().on_root([&] { std::filesystem::remove_all(folder_); });
  }

  /// The file's rows, with every second spot in one sample, so that the job must put them back in order.
  [[nodiscard]] static AnnotatedData as_object(const std::filesystem::path& file) {
    RunLog unheard;
    const Dataset data = open_input(file, {}, unheard)[0];
    Factor alternating{{"a", "b"}, {}};
    for (SmallIndex i = 0; i < data.matrix.rows; ++i) alternating.codes.push_back(i % 2);
    const Annotations sheet =
        make_dataset({"", "", data.matrix.rows}, {}, {}, {{"sample", alternating}, {"condition", alternating}})
            .obs.value();
    return {data.source,
            [=](const std::string& name) { return name == "X" ? std::optional(data.matrix) : std::nullopt; },
            [=](const CountMatrix&) { return std::pair(data.genes.lists[0], Annotations()); },
            [=](Index) { return data.read_positions ? sheet : data.obs.value(); },
            data.read_names,
            data.read_positions};
  }

  const std::filesystem::path folder_ = std::filesystem::absolute("seams-on-" + std::to_string(test::world().size()));
  const WinnerTakesAll estimator_;
  Methods methods_{&estimator_};
  DeconvolveJob job_;
};

TEST_F(Seams, AToyEstimatorAndAToyOutputReachTheFilesAndTheReport) {
  run(test::context(), job_, std::nullopt, methods_);
  const Hdf5Node file = Hdf5Node::open(job_.out.folder / "result.h5ad");
  EXPECT_THAT(file["layers"].members(), testing::UnorderedElementsAre("before", "lower", "upper", "rna"));
  Table fractions(spots, types);
  Table before(spots, types);
  file["X"].read({0, spots}, fractions.values.data());
  file["layers/before"].read({0, spots}, before.values.data());
  const Factor winners = Frame(Node(file), "obs", spots).column("winner").read_factor({0, spots});
  for (Index i = 0; i < spots; ++i) {
    const Index k = std::ranges::max_element(before.row(i)) - before.row(i).begin();
    EXPECT_LT(before(i, k), 1.001);
    EXPECT_EQ(fractions(i, k), 1);
    EXPECT_EQ(winners.levels[winners.codes[i]], "type" + std::to_string(k + 1));
  }
  EXPECT_NE(before.values, fractions.values);

  std::ifstream report(job_.out.folder / "report.html");
  const std::string page(std::istreambuf_iterator<char>(report), {});
  EXPECT_THAT(page, testing::HasSubstr("\"winner\":"));
  EXPECT_THAT(page, testing::HasSubstr("This is a toy."));
  EXPECT_GT(Json::parse(std::ifstream(job_.out.folder / "run.json"))["predicted_peak_bytes"], 2e9);
}

TEST_F(Seams, TheyReachAStudyOfObjectsInTheRowsOwnOrder) {
  if (test::world().size() > 1) GTEST_SKIP() << "objects belong to one process";
  ObjectJob job;
  job.reference = as_object(job_.reference);
  job.tissue = {as_object(job_.spatial[0])};
  job.options = {{"gcn-weight", "0"}, {"tiles", "10"}, {"burn-in", "10"}, {"draws", "10"}, {"max-draws", "10"}};
  job.study = {"sample", "condition", ""};
  const ObjectResults results = run(test::context(), job, methods_);
  const Table& fractions = *find_output<Table>(results.outputs, "fractions");
  const Factor& winners = *find_output<Factor>(results.outputs, "winner");
  const Factor& slices = *find_output<Factor>(results.outputs, "slice");
  for (Index i = 0; i < spots; ++i) {
    EXPECT_EQ(fractions(i, winners.codes[i]), 1);
    EXPECT_EQ(slices.levels[slices.codes[i]], i % 2 == 0 ? "a" : "b");
  }
  EXPECT_THAT(winners.levels, ElementsAreArray(results.types));
  EXPECT_THAT(std::get<std::vector<std::string>>(results.facts.at("doubts")), testing::Contains("This is a toy."));
}

}  // namespace
}  // namespace spotwise
