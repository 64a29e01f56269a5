#include "formats/model_file.hpp"

#include <algorithm>
#include <cmath>
#include <random>

#include "base/error.hpp"
#include "formats/h5ad/frame.hpp"
#include "formats/h5ad/h5ad_writer.hpp"
#include "formats/output/output_files.hpp"
#include "methods/nn/embed_spots.hpp"
#include "methods/nn/type_features.hpp"
#include "pipeline/estimators/estimator.hpp"
#include "pipeline/settings.hpp"

namespace spotwise {
namespace {

using Names = std::vector<std::string>;

constexpr Index format_version = 4;
constexpr Index gcn_layers = 3;

/// The one list of a model's numbers, for writing and for reading. Sizes follow from the settings, types and genes.
template <class AnyModel, class File>
void for_each_part(AnyModel& model, Index version, File& file) {
  const Index types = std::ssize(model.types);
  const Index genes = std::ssize(model.genes);
  auto& calibration = model.calibration;
  file.table("X", calibration.profiles, types, genes);
  file.table("layers/reference", calibration.prior, types, genes);
  file.table("layers/pooled", model.pooled, types, genes);
  file.list("var/platform", calibration.platform, genes);
  file.list("var/theta", calibration.theta, genes);
  file.list("var/excess", calibration.excess, genes);
  file.list("obs/size", calibration.size, types);
  file.list("obs/bulk", calibration.bulk, types);
  if (version == 1) {
    file.list("obs/doubt", calibration.trim, types);
    file.list("obs/reach", calibration.trim_limit, types);
  }
  file.list("obs/cells", model.type_cells, types);
  file.list("uns/highest_shares", model.highest_shares, std::ssize(model.shared_genes[0]));
  if (version >= 3) {
    file.list("obs/counts", calibration.reference_counts, types);
    file.table("uns/shares", model.shares, types, std::ssize(model.shared_genes[0]));
    file.table("uns/labeller_weights", model.labeller.weights, types, types);
    file.list("uns/labeller_bias", model.labeller.bias, types);
  }

  const Index width = embedding_width(model);
  auto& encoder = model.encoder;
  if (!encoder.centre.empty()) {
    file.table("varm/encoder", encoder.encoder.map.weights, genes, width);
    file.list("uns/encoder_bias", encoder.encoder.map.bias, width);
    file.list("uns/encoder_centre", encoder.centre, width);
    file.list("uns/encoder_scale", encoder.scale, width);
  }
  file.number("uns/encoder_depth", encoder.depth);

  const Index hidden = model.settings.gcn.hidden_width;
  const std::array widths{width + (model.gcn.corrects_guess ? types + 1 : 0), hidden, hidden, round_up(types, 16)};
  for (Index layer = 0; layer < std::ssize(model.gcn.layers); ++layer) {
    auto& [weights, bias] = model.gcn.layers[layer];
    file.table(fmt::format("uns/gcn_weights_{}", layer), weights, widths[layer], 2 * widths[layer + 1]);
    file.list(fmt::format("uns/gcn_bias_{}", layer), bias, widths[layer + 1]);
  }

  if (version >= 4) {
    file.number("uns/cell_width", model.cell_width, 0, 1e3);
    file.number("uns/pooled_bins", model.pooled_bins, 1, 1e4);
    if (!encoder.centre.empty()) {
      file.table("varm/corrector", model.corrector.by_gene, genes, types);
      file.table("uns/corrector_weights", model.corrector.by_unit, width, types);
      file.list("uns/corrector_bias", model.corrector.bias, types);
    }
    if (model.settings.gcn_weight > 0) file.table("uns/perceptron", model.perceptron, hidden + 1, perceptron_columns);
  }

  auto& [reference_cells, sample_spots, report] = model.training;
  file.number("uns/training/reference_cells", reference_cells);
  file.number("uns/training/sample_spots", sample_spots);
  if (model.gcn.layers.empty() && model.perceptron.rows == 0) return;
  file.number("uns/training/epochs", report.epochs);
  file.number("uns/training/best_epoch", report.best_epoch);
  file.number("uns/training/validation_loss", report.validation_loss);
  file.number("uns/training/test_spots", report.test_spots);
  file.number("uns/training/test_loss", report.test_loss);
  file.number("uns/training/test_rmse", report.test_rmse);
  file.number("uns/training/test_jsd", report.test_jsd);
  file.list("uns/training/training_curve", report.training_curve, report.epochs + 1);
  file.list("uns/training/validation_curve", report.validation_curve, report.epochs + 1);
}

struct ModelWriter {
  H5adWriter file;

  template <class T>
  void list(const std::string& path, const std::vector<T>& values, Index length) {
    file.add_array<T>(path, {length});
    file.write(path, {0, length}, values.data());
  }
  void table(const std::string& path, const Table& values, Index rows, Index columns) {
    file.add_array<Real>(path, {rows, columns});
    file.write(path, {0, rows}, values.values.data());
  }
  template <class T>
  void number(const std::string& path, T value, double /*lowest*/ = 0, double /*highest*/ = 0) {
    list(path, std::vector{static_cast<double>(value)}, 1);
  }
  void text(const std::string& path, const Names& names) {
    file.add_text(path, std::ssize(names));
    file.write_text(path, 0, names);
  }
};

struct ModelReader {
  Hdf5Node root;

  template <class T>
  void fill(const std::string& path, const std::vector<Index>& shape, std::vector<T>& values) const {
    const Hdf5Node node = root[path];
    if (node.shape(static_cast<int>(shape.size())) != shape) node.refuse_as_damaged();
    values.resize(shape.size() == 1 ? shape[0] : shape[0] * shape[1]);
    node.read({0, shape[0]}, values.data());
    if (!std::ranges::all_of(values, [](T value) { return std::isfinite(value); })) node.refuse_as_damaged();
  }
  void list(const std::string& path, std::vector<Real>& values, Index length) const { fill(path, {length}, values); }
  void table(const std::string& path, Table& table, Index rows, Index columns) const {
    fill(path, {rows, columns}, table.values);
    table.rows = rows;
    table.columns = columns;
  }
  template <class T>
  void number(const std::string& path, T& value, double lowest = -1e15, double highest = 1e15) const {
    std::vector<double> stored;
    fill(path, {1}, stored);
    if (stored[0] < lowest || stored[0] > highest) root[path].refuse_as_damaged();
    value = static_cast<T>(stored[0]);
  }
  [[nodiscard]] Names text(const std::string& path) const {
    const Column column(Node(root[path]), std::nullopt);
    if (column.size() < 1 || column.size() > 10'000'000) root[path].refuse_as_damaged();
    return column.read_text({0, column.size()});
  }
  template <class Enum>
  [[nodiscard]] Enum choice(const std::string& path) const {
    const std::string name = text(path)[0];
    if (!choices(Enum()).contains(name)) root[path].refuse_as_damaged();
    return choices(Enum()).at(name);
  }
};

Settings read_settings(const ModelReader& file, Index version) {
  Settings settings;
  for_each_setting(settings, [&]<class T>(const SettingInfo& info, T& member) {
    const std::string path = std::string("uns/settings/") + info.name;
    if (version < info.since) {
      member = static_cast<T>(info.before);
    } else if constexpr (std::is_enum_v<T>) {
      member = file.choice<T>(path);
    } else {
      file.number(path, member, info.lowest, info.highest);
    }
  });
  return settings;
}

}  // namespace

void write_model(const Model& model, const std::filesystem::path& file) {
  require_reusable(model.settings);
  if (model.types.empty()) refuse("the model is empty");
  // A model that was read from an older format lacks what the newer ones hold.
  const Index version = !model.calibration.trim.empty() ? 1
                        : model.shares.rows == 0        ? 2
                        : !model.gcn.layers.empty()     ? 3
                                                        : format_version;
  ModelWriter out{H5adWriter(file, H5adWriter::Start::in_memory)};
  for (const char* dict :
       {"layers", "varm", "uns", "uns/settings", "uns/training", "uns/shared_genes", "uns/unknown_types"}) {
    out.file.add_dict(dict);
  }
  out.number("uns/spotwise_model_version", version);
  Names by_type{"size", "bulk", "cells"};
  if (version == 1) by_type.insert(by_type.end(), {"doubt", "reach"});
  if (version >= 3) by_type.emplace_back("counts");
  out.file.add_frame("obs", std::ssize(model.types), by_type);
  out.file.write_text("obs/_index", 0, model.types);
  out.file.add_frame("var", std::ssize(model.genes), {"shared_gene", "platform", "theta", "excess"});
  out.file.write_text("var/_index", 0, model.gene_names());
  out.list("var/shared_gene", model.genes, std::ssize(model.genes));
  for (std::size_t i = 0; i < model.shared_genes.size(); ++i) {
    out.text(fmt::format("uns/shared_genes/{}", i), model.shared_genes[i]);
  }
  for (const auto& [name, genes] : model.unknown_types) out.text("uns/unknown_types/" + name, genes);
  for_each_setting(model.settings, [&]<class T>(const SettingInfo& info, T value) {
    const std::string path = std::string("uns/settings/") + info.name;
    if constexpr (std::is_enum_v<T>) {
      out.text(path, {shown(value)});
    } else {
      out.number(path, value);
    }
  });
  if (model.origin != TypeOrigin::cells) out.text("uns/types_from", {shown(model.origin)});
  for_each_part(model, version, out);
  out.file.close();
}

void save_model(const Model& model, const std::filesystem::path& file) {
  const std::filesystem::path partial = fmt::format("{}.{:08x}.partial", file.string(), std::random_device()());
  try {
    write_model(model, partial);
    OutputFile(partial).flush();
    std::filesystem::rename(partial, file);
  } catch (...) {
    std::error_code ignored;
    std::filesystem::remove(partial, ignored);
    throw;
  }
}

Model load_model(const std::filesystem::path& file) {
  const ModelReader in{Hdf5Node::open(file)};
  if (!in.root.has("uns/spotwise_model_version")) {
    refuse("{} is not a spotwise model; give the model.h5ad that an earlier run wrote", file.string());
  }
  Index version = 0;
  in.number("uns/spotwise_model_version", version, 1);
  if (version > format_version) {
    refuse("{} has format version {}, and this spotwise reads up to {}; upgrade it", file.string(), version,
           format_version);
  }
  Model model;
  model.source = file.string();
  model.settings = read_settings(in, version);
  model.types = in.text("obs/_index");
  for (const std::string& list : in.root["uns/shared_genes"].members()) {
    model.shared_genes.push_back(in.text("uns/shared_genes/" + list));
    if (model.shared_genes.back().size() != model.shared_genes[0].size()) in.root.refuse_as_damaged();
  }
  in.fill("var/shared_gene", {std::ssize(in.text("var/_index"))}, model.genes);
  const auto [lowest, highest] = std::ranges::minmax(model.genes);
  if (model.shared_genes.empty() || lowest < 0 || highest >= std::ssize(model.shared_genes[0]))
    in.root.refuse_as_damaged();
  model.encoder.encoder.rectified = model.settings.embedding.method == Embedding::autoencoder;
  // A network that is turned off is not trained, but older models have it all the same.
  const bool uses_gcn = model.settings.gcn_weight > 0;
  if (version < 4 && (uses_gcn || in.root.has("uns/gcn_weights_0")))
    model.gcn = {std::vector<Affine>(gcn_layers), std::ssize(model.types), version > 1};
  if ((uses_gcn && model.settings.embedding.weight > 0) || in.root.has("varm/encoder"))
    model.encoder.centre.resize(embedding_width(model));
  for (const std::string& type : version >= 3 ? model.types : Names()) {
    if (type.starts_with("unknown ") && std::ranges::count(in.root["uns/unknown_types"].members(), type) > 0)
      model.unknown_types.push_back({type, in.text("uns/unknown_types/" + type)});
  }
  if (in.root.has("uns/types_from")) model.origin = in.choice<TypeOrigin>("uns/types_from");
  for_each_part(model, version, in);
  return model;
}

}  // namespace spotwise
