// Lookup tables. Each is a variable of several parts, so one that the signature writes becomes state.
#include "import/tf/format/vocabulary.hpp"
#include "import/tf/ops/strings.hpp"
#include "import/tf/translator.hpp"
#include "ops/host/tables.hpp"

namespace ingot::tf {
namespace {

using Update = UpdateTable::Kind;

/// The `markers` are the keys that stand for a free bucket in a dense table's checkpoint.
enum Part : std::uint8_t { keys_part, values_part, markers_part };

struct Entries {
  Value keys;
  Value values;
};

/// The table that is the first input of a node.
class Table {
 public:
  explicit Table(const TfNode& n) : t_(&n.translator()) {
    const auto* handle = std::get_if<Variable>(&n.datum(0));
    require(handle && handle->node->op.find("HashTable") != std::string_view::npos, "its first input is not a table");
    node_ = handle->node;
  }

  Table(Translator& t, const NodeDef& maker) : t_(&t), node_(&maker) {}

  bool is_mutable() const { return node_->op.find("Mutable") != std::string_view::npos; }
  bool is_dense() const { return node_->op.find("Dense") != std::string_view::npos; }

  Entries no_entries() const {
    TfNode maker(*t_, *node_, {});
    Ints shape = {0};
    if (node_->encoded_attributes.contains("value_shape")) {
      std::ranges::copy(maker.shape("value_shape").value_or(Ints()), std::back_inserter(shape));
    }
    return {t_->b.constant(Tensor(maker.dtype("key_dtype"), {0})),
            t_->b.constant(Tensor(maker.dtype("value_dtype"), shape))};
  }

  Entries entries() const {
    if (t_->variables.has_value({node_, keys_part})) return {part(keys_part), part(values_part)};
    if (is_mutable()) return no_entries();
    throw Error({.cause = format("loading the model does not fill the table '{}'", node_->name),
                 .fix = "export it with its initializer: as an attribute of the saved module, or as the main op"});
  }

  Value part(Part which) const { return t_->tensor(Variable{node_, which}); }

  /// `change` holds keys of any shape, and a value for each unless they are to be removed.
  Entries updated(const Entries& old, Update kind, const Entries& change) const {
    Builder& b = t_->b;
    Values inputs = {old.keys, old.values, as_vector(b, change.keys)};
    if (kind != Update::remove) {
      Shape shape = old.values.shape();
      shape[0] = inputs[2].shape()[0];
      inputs.push_back(b.reshape(change.values, shape));
    }
    const Values results = b.emit_all(UpdateTable{kind, fresh_sizes(b, 1)}, inputs);
    return {results[0], results[1]};
  }

  void store(const Entries& entries) const {
    t_->variables.assign({node_, keys_part}, entries.keys);
    t_->variables.assign({node_, values_part}, entries.values);
  }

  void replace(const Entries& given) const {
    const Entries all = updated(no_entries(), is_mutable() ? Update::insert : Update::initialize, given);
    store(is_dense() ? updated(all, Update::remove, {part(markers_part), {}}) : all);
  }

 private:
  Translator* t_;
  const NodeDef* node_;
};

/// Nodes with the same shared name make the same table.
Outcome make_table(Translator& t, TfNode& n) {
  n.waive({"container", "initial_num_buckets", "key_dtype", "max_load_factor", "use_node_name_sharing", "value_dtype",
           "value_shape"});
  const NodeDef* node = &n.definition();
  if (const std::string name = bytes_attribute(n, "shared_name", ""); !name.empty()) {
    node = t.shared_tables.try_emplace(name, node).first->second;
  }
  if (!n.data().empty() && t.is_loading()) {
    Values markers;
    for (const Value& marker : n.inputs()) {
      if (marker.rank() > 0) refuse("tables whose keys are vectors");
      markers.push_back(marker);
    }
    t.variables.assign({node, markers_part}, t.b.stack(markers, 0));
  }
  if (const Table table(t, *node); t.is_loading() && table.is_mutable()) table.store(table.entries());
  return {{Variable{node}}};
}

Values fill(Builder& /*b*/, TfNode& n) {
  n.waive({"Tkey", "Tval"});
  Table(n).replace({n.input(1), n.input(2)});
  return {};
}

Values fill_from_file(Builder& b, TfNode& n) {
  const Table table(n);
  const std::string path = constant_bytes(n, 1, "the name of the vocabulary file");
  const std::string delimiter = bytes_attribute(n, "delimiter", "\t");
  require(delimiter.size() == 1, "the delimiter must be one byte");
  const VocabularyLayout layout{delimiter[0], n.integer("vocab_size", -1), n.integer("offset", 0)};
  const MappedFile file = n.translator().asset(path);
  const Entries empty = table.no_entries();
  located(format("asset {:?}", std::filesystem::path(path).filename().string()), [&] {
    table.replace({b.constant(read_vocabulary(file.bytes, layout, n.integer("key_index"), empty.keys.dtype())),
                   b.constant(read_vocabulary(file.bytes, layout, n.integer("value_index"), empty.values.dtype()))});
  });
  return {};
}

template <Update kind>
Values update(Builder& /*b*/, TfNode& n) {
  const Table table(n);
  require(table.is_mutable(), "its table is not mutable");
  table.store(table.updated(table.entries(), kind, {n.input(1), kind == Update::remove ? Value() : n.input(2)}));
  return {};
}

Values find(Builder& b, TfNode& n) {
  const auto [keys, values] = Table(n).entries();
  const Value queries = n.input(1);
  const Shape one(values.shape().begin() + 1, values.shape().end());
  Shape all = queries.shape();
  all.insert(all.end(), one.begin(), one.end());
  const bool has_one_default = element_count(n.input(2).shape()) == element_count(one);
  const Value defaults = b.reshape(n.input(2), has_one_default ? one : all);
  if (constant_of(keys) && constant_of(values)) {
    return {b.emit(Lookup{*constant_of(keys), *constant_of(values)}, {queries, defaults})};
  }
  return {b.emit(LookupIn{}, {queries, defaults, keys, values})};
}

Values size(Builder& b, TfNode& n) { return {b.size_value(Table(n).entries().keys.shape()[0], DType::i64)}; }

Values export_entries(Builder& /*b*/, TfNode& n) {
  n.waive({"Tkeys", "Tvalues"});
  const Table table(n);
  if (table.is_dense()) refuse("exporting the buckets of a dense table");
  const auto [keys, values] = table.entries();
  return {keys, values};
}

constexpr FlowOp makers[] = {
    {"HashTable", make_table},
    {"HashTableV2", make_table},
    {"MutableDenseHashTable", make_table},
    {"MutableDenseHashTableV2", make_table},
    {"MutableHashTable", make_table},
    {"MutableHashTableOfTensors", make_table},
    {"MutableHashTableOfTensorsV2", make_table},
    {"MutableHashTableV2", make_table},
    {"AnonymousHashTable", make_table},
    {"AnonymousMutableDenseHashTable", make_table},
    {"AnonymousMutableHashTable", make_table},
    {"AnonymousMutableHashTableOfTensors", make_table},
};

constexpr TfOp rows[] = {
    {"InitializeTable", fill},
    {"InitializeTableFromTextFile", fill_from_file},
    {"InitializeTableFromTextFileV2", fill_from_file},
    {"InitializeTableV2", fill},
    {"LookupTableExport", export_entries, "keys values"},
    {"LookupTableExportV2", export_entries, "keys values"},
    {"LookupTableFind", find},
    {"LookupTableFindV2", find},
    {"LookupTableImport", fill},
    {"LookupTableImportV2", fill},
    {"LookupTableInsert", update<Update::insert>},
    {"LookupTableInsertV2", update<Update::insert>},
    {"LookupTableRemoveV2", update<Update::remove>},
    {"LookupTableSize", size},
    {"LookupTableSizeV2", size},
};

}  // namespace

std::span<const FlowOp> table_making_ops() { return makers; }
std::span<const TfOp> lookup_ops() { return rows; }

}  // namespace ingot::tf
