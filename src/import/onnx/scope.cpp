#include "import/onnx/scope.hpp"

#include "import/onnx/branches.hpp"
#include "import/onnx/cases.hpp"
#include "import/onnx/inputs.hpp"
#include "import/onnx/table.hpp"

namespace ingot::onnx {
namespace {

/// A later version of a domain may give its ops another meaning.
void require_known(Name domain, int64_t version) {
  static const Opsets newest = {
      {"ai.onnx.ml", 5}, {"ai.onnx.preview", 1}, {"ai.onnx.preview.training", 1}, {"com.microsoft", 1}};
  if (!newest.contains(domain) || version <= newest.at(domain)) return;
  throw Error(
      {.cause = format("it uses version {} of {}, and Ingot reads up to {}", version, domain, newest.at(domain)),
       .fix = "export the model with one of those"});
}

Opsets checked(Opsets opsets) {
  const auto standard = opsets.find("");
  if (standard == opsets.end() || (standard->second > 0 && standard->second <= newest_opset)) return opsets;
  throw Error({.cause = format("it uses opset {}, and Ingot reads opsets up to {}", standard->second, newest_opset),
               .fix = "export the model with one of those, or convert it with onnx.version_converter"});
}

/// Gives a member another value for as long as this lives.
template <class T>
class Override {
 public:
  Override(T& member, T value) : member_(member), before_(std::exchange(member, std::move(value))) {}
  Override(const Override&) = delete;
  Override& operator=(const Override&) = delete;
  ~Override() { member_ = std::move(before_); }

 private:
  T& member_;
  T before_;
};

}  // namespace

Scope::Scope(const ModelProto& model, TensorReader& tensors, Builder& builder)
    : model_(&model), tensors_(&tensors), builder_(&builder), graph_(&model.graph), opsets_(checked(model.opsets)) {}

Scope::Scope(const Scope& from, const GraphProto& graph)
    : model_(from.model_),
      tensors_(from.tensors_),
      builder_(from.builder_),
      graph_(&graph),
      opsets_(from.opsets_),
      depth_(from.depth_ + 1),
      assumed_(from.assumed_) {
  require(depth_ <= max_nesting, "functions and subgraphs nest more than {} deep", max_nesting);
}

Data Scope::import(const PrunedGraph& pruned, const Names& outputs) {
  for (const NodeProto* node : pruned.nodes) {
    const std::string source = source_of(*node);
    const Override placed(builder_->checks.source, source);
    const Data results = located(source, [&] { return import_node(*node); });
    for (size_t i = 0; i < node->outputs.size(); ++i) {
      const Name name = node->outputs[i];
      // A name that is bound already is fed, which overrides the node.
      if (!pruned.read.contains(name) || values_.contains(name)) continue;
      if (i >= results.size()) {
        throw Error({.where = source,
                     .cause = format("its output {}, '{}', is not supported", i, printable(name)),
                     .fix = "export the model without using that output"});
      }
      bind(name, results[i]);
    }
  }
  Data results;
  for (const Name name : outputs) {
    const Datum& result = results.emplace_back(find(name));
    require(result.kind != Datum::Kind::tensor || result.value, "the output '{}' has no value", printable(name));
  }
  return results;
}

Data Scope::import_subgraph(const GraphProto& graph, const Data& arguments) {
  Scope inner(*this, graph);
  inner.outer_ = this;
  inner.call_attributes_ = call_attributes_;
  require(arguments.size() >= declared_inputs(graph).size() && arguments.size() <= graph.inputs.size(),
          "its subgraph takes {} inputs, and is given {}", graph.inputs.size(), arguments.size());
  for (size_t i = 0; i < arguments.size(); ++i) inner.bind(graph.inputs[i].name, arguments[i]);
  return inner.import(prune(graph), graph.outputs);
}

Data Scope::import_node(const NodeProto& node) {
  if (const FunctionProto* function = model_->function_called_by(node)) return call(*function, node);
  for (const Name name : node.inputs) {
    const Datum input = find(name);
    if (input.kind != Datum::Kind::either) continue;
    const auto again = [&] { return import_node(node); };
    return fork(
        *builder_, input.value, [&] { return assuming(input.value, true, again); },
        [&] { return assuming(input.value, false, again); });
  }
  return import_row(node, {});
}

Data Scope::assuming(Value condition, bool truth, const std::function<Data()>& work) {
  std::map<Value, bool> more = assumed_;
  more[condition] = truth;
  const Override assumption(assumed_, std::move(more));
  return work();
}

Data Scope::import_row(const NodeProto& node, const Decisions& decisions) {
  try {
    OnnxNode reader(node, *this, decisions);
    Data results = import_with_row(*builder_, node, opset_of(node), reader);
    reader.require_all_read();
    // Branches need not agree on what the node does not give.
    results.resize(std::min(results.size(), node.outputs.size()));
    return results;
  } catch (const Undecided& undecided) {
    return branch_on(*builder_, undecided, [&](const Ints& answer) {
      Decisions more = decisions;
      more.push_back(answer);
      return import_row(node, more);
    });
  }
}

int64_t Scope::opset_of(const NodeProto& node) const {
  const auto found = opsets_.find(node.domain);
  if (found == opsets_.end()) return newest_opset;
  require_known(found->first, found->second);
  return found->second;
}

Data Scope::call(const FunctionProto& function, const NodeProto& node) {
  const GraphProto& body = function.body;
  require(node.inputs.size() <= body.inputs.size(), "it has {} inputs, and its function takes {}", node.inputs.size(),
          body.inputs.size());
  Scope callee(*this, body);
  callee.opsets_ = checked(function.opsets);
  callee.opsets_.insert(opsets_.begin(), opsets_.end());
  callee.call_attributes_ = attributes_of(node);
  callee.call_attributes_.insert(function.defaults.begin(), function.defaults.end());
  Names inputs;
  for (size_t i = 0; i < body.inputs.size(); ++i) {
    callee.bind(inputs.emplace_back(body.inputs[i].name), i < node.inputs.size() ? find(node.inputs[i]) : Datum());
  }
  // The outputs that the call leaves off may need inputs that it leaves off.
  Names outputs = body.outputs;
  outputs.resize(std::min(outputs.size(), node.outputs.size()));
  return callee.import(prune(body, outputs, inputs), outputs);
}

Datum Scope::find(Name name) {
  Datum x = bound_to(name);
  while (x.kind == Datum::Kind::either && assumed_.contains(x.value)) x = Datum(x.parts[assumed_[x.value] ? 0 : 1]);
  return x;
}

Datum Scope::bound_to(Name name) {
  if (name.empty()) return {};
  if (const auto bound = values_.find(name); bound != values_.end()) return bound->second;
  if (const auto stored = graph_->initializers.find(name); stored != graph_->initializers.end()) {
    const Value weight = located(format("initializer '{}'", printable(name)),
                                 [&] { return builder_->constant(tensors_->read(stored->second)); });
    return values_[name] = weight;
  }
  if (outer_) return outer_->bound_to(name);
  throw Error({.cause = format("no node, input or initializer gives the tensor '{}'", printable(name)),
               .fix = "export the model again, and check it with onnx.checker"});
}

Attributes Scope::attributes_of(const NodeProto& node) const {
  Attributes resolved;
  for (const auto& [name, value] : node.attributes) {
    const auto* reference = std::get_if<AttributeReference>(&value);
    if (!reference) {
      resolved[name] = value;
    } else if (const auto given = call_attributes_.find(reference->name); given != call_attributes_.end()) {
      resolved[name] = given->second;
    }
  }
  return resolved;
}

}  // namespace ingot::onnx
