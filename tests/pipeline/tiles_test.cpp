// A tissue that is worked through in tiles, with its tables on disk, gets the very numbers that it gets whole.
#include <bit>

#include "app/inputs.hpp"
#include "app/simulate/simulate.hpp"
#include "base/parallel/row_shuffle.hpp"
#include "base/session.hpp"
#include "pipeline/analyse.hpp"
#include "support.hpp"

namespace spotwise {
namespace {

constexpr Index types = 4;

/// As bits, so that NaN equals itself.
class CollectingSink final : public Sink {
 public:
  std::map<std::string, std::vector<SmallIndex>> bits;

  PieceTaker take_layers() override {
    return [this](Range /*rows*/, const Outputs& piece) { collect(piece); };
  }
  void take_details(Outputs outputs) override { collect(outputs); }
  PieceTaker take_pieces(const Estimates& /*estimates*/) override { return take_layers(); }

 private:
  void collect(const Outputs& outputs) {
    for (const Output& output : outputs) {
      std::vector<SmallIndex>& all = bits[output.name];
      if (const auto* factor = std::get_if<Factor>(&output.values)) {
        all.insert(all.end(), factor->codes.begin(), factor->codes.end());
        continue;
      }
      const auto* table = std::get_if<Table>(&output.values);
      for (const Real value : table != nullptr ? table->values : std::get<std::vector<Real>>(output.values))
        all.push_back(std::bit_cast<SmallIndex>(value));
    }
  }
};

class Tiled : public testing::Test {
 protected:
  Tiled() {
    simulate(test::context(),
             {.spots = 12'000, .slices = 2, .types = types, .genes = 100, .reference_cells = 200, .spot_counts = 2},
             {folder_, true});
    job_.reference = folder_ / "reference.h5ad";
    job_.spatial = {folder_ / "spots.h5ad"};
    job_.settings.genes.excluded = {"*1", "*2", "*3"};  // which leaves some spots empty
    job_.settings.sample_spots = 500;
    job_.settings.pseudo.spots = 500;
    job_.settings.gcn.epochs = 5;
  }
  ~Tiled() override {
    test::world().together([] {});
    test::world().on_root([&] { std::filesystem::remove_all(folder_); });
  }

  Model run(const Model* model, const Workspace& space, CollectingSink& sink) const {
    const Call call(test::context());
    const Inputs inputs = inspect(test::context(), job_);
    Request request = make_request(job_, inputs, {}, call.log());
    TissueReader tissue = open_tissue(test::context(), job_, inputs, request);
    request.space = space;
    if (model != nullptr) {
      request.types = model;
      request.genes = tissue.match(genes_of(*model));
    }
    Plan plan = plan_job(request, tissue, call.log());
    return analyse(test::context(), plan, sink).model;
  }

  const std::filesystem::path folder_ = std::filesystem::absolute("tiles-on-" + std::to_string(test::world().size()));
  DeconvolveJob job_;
};

TEST_F(Tiled, SpotsBinsAndCellsGetTheSameBits) {
  CollectingSink unused;
  Model model = run(nullptr, {}, unused);
  const Workspace small{std::make_shared<Stash>(0), 1100 * types * sizeof(Real)};
  small.stash->use_folder(folder_);
  for (const Real cell_width : {0.F, 3.F}) {
    for (const Mode mode : {Mode::spots, Mode::cells}) {
      model.cell_width = cell_width;
      job_.details.mode = mode;
      CollectingSink whole;
      CollectingSink tiled;
      run(&model, {}, whole);
      run(&model, small, tiled);
      EXPECT_GT(std::ranges::count(whole.bits.at("total_counts"), 0), 0);
      EXPECT_EQ(whole.bits.contains("first_type"), mode == Mode::cells);
      for (const auto& [name, bits] : whole.bits)
        EXPECT_TRUE(tiled.bits.at(name) == bits) << name << ", with cells " << cell_width << " wide";
    }
  }
}

TEST(RowShuffle, PutsEachRowInItsPlace) {
  const Call call(test::context());
  constexpr Index columns = 37;
  const Layout layout(test::world(), 9973);
  const auto place_of = [&](Index row) { return static_cast<SmallIndex>(row * 5000 % layout.total_rows()); };
  const Workspace space{std::make_shared<Stash>(1 << 18)};
  space.stash->use_folder(std::filesystem::current_path());
  RowShuffle shuffle(layout, columns, 1024, space);
  for_each_own_piece(layout, 700, [&](Range rows) {
    std::vector<SmallIndex> places;
    std::vector<Real> values;
    for (Index i = rows.begin; i < rows.end; ++i) {
      places.push_back(place_of(layout.own().begin + i));
      for (Index j = 0; j < columns; ++j) values.push_back(static_cast<Real>(places.back() * columns + j));
    }
    shuffle.send(values.data(), places);
  });
  const std::vector<Index> expected = indices_of({layout.own().begin * columns, layout.own().end * columns});
  EXPECT_TRUE(std::ranges::equal(std::move(shuffle).take_all().load().values, expected));
}

}  // namespace
}  // namespace spotwise
