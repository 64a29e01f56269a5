// The library as another program sees it: through the public headers and the shared object, on data in memory.
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <mpi.h>

#include <future>
#include <random>

#include "spotwise/spotwise.hpp"

namespace spotwise {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr Index genes = 90;
constexpr Index types = 3;
constexpr Index side = 20;

/// Each type has a third of the genes as markers. The tissue turns from the first type to the second along x.
class Organ {
 public:
  Organ() {
    Factor labels{{"a", "b", "c"}, {}};
    for (SmallIndex cell = 0; cell < 150; ++cell) {
      std::array<double, types> pure{};
      pure[labels.codes.emplace_back(cell % types)] = 1;
      draw(pure, cell_counts_);
    }
    labels_ = labels;
    for (Index y = 0; y < side; ++y) {
      for (Index x = 0; x < side; ++x) {
        positions_[0].push_back(static_cast<double>(x));
        positions_[1].push_back(static_cast<double>(y));
        draw({share_of_first(x), 0.8 - share_of_first(x), 0.2}, spot_counts_);
      }
    }
    for (Index g = 0; g < genes; ++g) names_.push_back("gene" + std::to_string(g));
  }

  static double share_of_first(Index spot) { return 0.8 * static_cast<double>(spot % side) / (side - 1); }

  [[nodiscard]] Reference reference(const Context& context) const {
    const CountMatrix counts = borrow_dense("cells", std::ssize(labels_.codes), genes, std::span(cell_counts_));
    return make_reference(context, make_dataset(counts, names_, {}, {{"kind", labels_}}), "kind");
  }
  [[nodiscard]] Dataset spots() const {
    return make_dataset(borrow_dense("spots", side * side, genes, std::span(spot_counts_)), names_, positions_);
  }

 private:
  void draw(const std::array<double, types>& shares, std::vector<std::int32_t>& counts) {
    for (Index g = 0; g < genes; ++g)
      counts.push_back(std::poisson_distribution(0.5 + 12 * shares[g % types])(random_));
  }

  std::mt19937 random_{1};
  std::vector<std::int32_t> cell_counts_;
  std::vector<std::int32_t> spot_counts_;
  Factor labels_;
  Positions positions_;
  std::vector<std::string> names_;
};

const Organ& organ() {
  static const Organ made;
  return made;
}

Settings quick() { return parse_settings({{"pseudo-spots", "400"}, {"embedding-width", "16"}, {"epochs", "10"}}); }

Fractions fit_and_predict(const ContextOptions& options) {
  const Context context(options);
  const Tissue tissue(context, organ().spots());
  return predict(context, fit(context, organ().reference(context), tissue, quick()), tissue);
}

TEST(Library, FitsAndPredictsTwiceInOneProcess) {
  const Context context;
  const Reference reference = organ().reference(context);
  const Tissue tissue(context, organ().spots());
  const Model model = fit(context, reference, tissue, quick());
  const Fractions first = predict(context, model, tissue);
  EXPECT_THAT(first.types, testing::ElementsAre("a", "b", "c"));
  double error = 0;
  for (Index i = 0; i < side * side; ++i)
    error += std::abs(first.values(i, 0) - Organ::share_of_first(i)) / (side * side);
  EXPECT_LT(error, 0.05);

  EXPECT_EQ(predict(context, model, tissue).values.values, first.values.values);
  EXPECT_EQ(predict(context, model, Tissue(context, organ().spots())).values.values, first.values.values);
  EXPECT_EQ(predict(context, fit(context, reference, tissue, quick()), tissue).values.values, first.values.values);
  EXPECT_EQ(fit_and_predict({}).values.values, first.values.values);
  EXPECT_FALSE(diagnose(context, model, tissue, first).findings.empty());
}

TEST(Library, EachGuideStandsInForTheCells) {
  const Context context;
  const Tissue tissue(context, organ().spots());
  Profiles profiles{{"profiles", {{}}}, {"a", "b", "c"}, DoubleTable(genes, types)};
  Markers markers{"markers", {}};
  for (Index g = 0; g < genes; ++g) {
    const std::string& name = profiles.genes.lists[0].emplace_back("gene" + std::to_string(g));
    for (Index k = 0; k < types; ++k) profiles.means(g, k) = g % types == k ? 12.5 : 0.5;
    if (g < 5 * types) markers.pairs.emplace_back(profiles.types[g % types], name);
  }
  for (const TypeGuide& guide : std::vector<TypeGuide>{profiles, markers, Index{2}}) {
    const Model model = fit(context, make_reference(context, guide, tissue), tissue, quick());
    const Fractions found = predict(context, model, tissue);
    double rise = 0;  // of the first type, from the left edge to the right
    for (Index y = 0; y < side; ++y) rise += (found.values(y * side + side - 1, 0) - found.values(y * side, 0)) / side;
    EXPECT_GT(std::holds_alternative<Index>(guide) ? std::abs(rise) : rise, 0.5) << guide.index();
  }
}

TEST(Library, DeconvolveGivesTheLayersOfItsSingleSteps) {
  const Context context;
  const Tissue tissue(context, organ().spots());
  const Deconvolution done = deconvolve(context, organ().reference(context), tissue, quick());
  Fractions stepwise = predict(context, done.model, tissue);
  add_intervals(context, diagnose(context, done.model, tissue, stepwise), stepwise);
  ASSERT_EQ(done.fractions.layers.size(), 4);
  for (std::size_t n = 0; const auto& [name, table] : done.fractions.layers) {
    EXPECT_EQ(name, stepwise.layers[n].name);
    EXPECT_EQ(table.values, stepwise.layers[n++].values.values);
  }
}

TEST(Library, ATissueDoesNotCarryOneModelsWorkOverToAnother) {
  const Context context;
  const Tissue tissue(context, organ().spots());
  const Model first = fit(context, organ().reference(context), tissue, quick());
  const Fractions expected = predict(context, first, tissue);
  Settings fewer = quick();
  fewer.genes = {.top_genes = 0, .marker_genes = 30};
  EXPECT_LT(fit(context, organ().reference(context), tissue, fewer).genes.size(), first.genes.size());
  EXPECT_EQ(predict(context, first, tissue).values.values, expected.values.values);
}

TEST(Library, ContextsOfAnySizeWorkSideBySide) {
  auto one = std::async(std::launch::async, [] { return fit_and_predict({.threads = 1}); });
  auto three = std::async(std::launch::async, [] { return fit_and_predict({.threads = 3}); });
  const Fractions here = fit_and_predict({.threads = 2});
  EXPECT_EQ(one.get().values.values, here.values.values);
  EXPECT_EQ(three.get().values.values, here.values.values);
}

TEST(Library, WorksOnAnyCommunicator) {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm part = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, rank % 2, -rank, &part);
  const Fractions alone = fit_and_predict({});
  for (int time = 0; time < 2; ++time) {
    const Context context({.communicator = MPI_Comm_c2f(part)});
    const Tissue tissue(context, organ().spots());
    const Deconvolution done = deconvolve(context, organ().reference(context), tissue, quick());
    const auto first = alone.values.values.begin() + tissue.own_spots()[0].input_row * types;
    EXPECT_EQ(done.fractions.values.values, std::vector(first, first + std::ssize(tissue.own_spots()) * types));
  }
  MPI_Comm_free(&part);
}

TEST(Library, OneRankCancelsForAllAndTheContextStillServes) {
  int asked = 0;
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  std::vector<std::string> stages;
  const Context context({.communicator = MPI_Comm_c2f(MPI_COMM_WORLD),
                         .log =
                             [&](const Event& event) {
                               if (event.kind == Event::Kind::stage_begins) stages.push_back(event.text);
                             },
                         .cancelled = [&] { return rank == 0 && ++asked == 3; }});
  const Reference reference = organ().reference(context);
  const Tissue tissue(context, organ().spots());
  EXPECT_THROW(std::ignore = fit(context, reference, tissue, quick()), Cancelled);
  EXPECT_EQ(stages, (rank == 0 ? std::vector<std::string>{"partition", "reference"} : std::vector<std::string>()));
  EXPECT_EQ(fit(context, reference, tissue, quick()).types.size(), types);
}

TEST(Library, EstimatesAndTestsAStudy) {
  const Context context;
  const Reference reference = organ().reference(context);
  std::vector<Sample> samples;
  for (const char* name : {"c1", "c2", "t1", "t2"})
    samples.push_back({{name, std::string(1, name[0])}, organ().spots()});
  const Tissue tissue(context, samples);
  const Fractions fractions = deconvolve(context, reference, tissue, quick()).fractions;
  const Expression expression =
      estimate_expression(context, &reference, tissue, fractions, {.baseline = "c", .tiles = 10});
  const DataFrame::Column& of_a = expression.by_condition.columns[1];
  EXPECT_EQ(of_a.name, "E(a,c)");
  const auto& levels = std::get<std::vector<double>>(of_a.values);
  EXPECT_GT(levels[0], 5 * levels[1]);  // its marker, against another type's
  const DataFrame::Column changes = test_expression(context, expression).genes.columns[3];
  EXPECT_EQ(changes.name, "estimate");
  EXPECT_THAT(std::get<std::vector<double>>(changes.values),
              testing::AllOf(testing::SizeIs(testing::Ge(60)), testing::Each(testing::DoubleNear(0, 0.2))));
}

TEST(Library, RefusesBadOptionsAndArrays) {
  const Context context;
  Settings settings;
  settings.gcn.epochs = 0;
  EXPECT_THAT([&] { return fit(context, organ().reference(context), Tissue(context, organ().spots()), settings); },
              ThrowsMessage<InputError>(HasSubstr("--epochs: '0' is not a number from 1")));
  EXPECT_THAT(
      [] {
        return parse_settings({{"epoch", "3"}});
      },
      ThrowsMessage<InputError>(HasSubstr("no option --epoch")));
  const std::vector<std::int32_t> offsets{0, 3, 2};
  const std::vector<float> values(3);
  EXPECT_THAT([&] { return borrow_rows("X", 4, std::span(offsets), std::span(offsets), std::span(values)); },
              ThrowsMessage<InputError>(HasSubstr("indptr")));
  EXPECT_THAT(
      [&] {
        return make_dataset(borrow_dense("X", 1, 3, std::span(values)), {"a", "b"});
      },
      ThrowsMessage<InputError>(HasSubstr("the matrix needs 3")));
}

}  // namespace
}  // namespace spotwise

int main(int argc, char** argv) {
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  testing::InitGoogleMock(&argc, argv);
  const int status = RUN_ALL_TESTS();
  MPI_Finalize();
  return status;
}
