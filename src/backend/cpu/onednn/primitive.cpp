#include "backend/cpu/onednn/primitive.hpp"

#include <algorithm>

namespace ingot::cpu {
namespace {

dnnl::memory view(const Layout& layout, const void* data = nullptr) {
  return {layout, cpu_engine(), const_cast<void*>(data)};
}

/// Without a scratchpad of its own, a primitive can run on any thread.
dnnl::primitive_attr base_attributes() {
  dnnl::primitive_attr attributes;
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  attributes.set_fpmath_mode(dnnl::fpmath_mode::strict);
  return attributes;
}

/// A primitive with its arguments, whose addresses it takes from each call.
class BoundPrimitive {
 public:
  using Address = std::function<const void*(const Operands&)>;

  /// The scratchpad starts `scratch_offset` bytes into the step's scratch memory.
  BoundPrimitive(const dnnl::primitive_desc_base& description, size_t scratch_offset)
      : primitive_(description.get()),
        stream_(cpu_engine()),
        scratch_end_(scratch_offset + description.scratchpad_desc().get_size()) {
    bind(DNNL_ARG_SCRATCHPAD, description.scratchpad_desc(),
         [=](const Operands& operands) { return operands.scratch + scratch_offset; });
  }

  void bind(int role, const Layout& layout, Address address) {
    arguments_.push_back({role, memories_.emplace_back(view(layout)).get()});
    addresses_.push_back(std::move(address));
  }

  size_t scratch_end() const { return scratch_end_; }

  void operator()(const Operands& operands) const {
    for (size_t i = 0; i < memories_.size(); ++i) {
      memories_[i].set_data_handle(const_cast<void*>(addresses_[i](operands)));
    }
    // The C++ wrapper would build a map of the arguments on each call.
    const dnnl_status_t status =
        dnnl_primitive_execute(primitive_.get(), stream_.get(), static_cast<int>(arguments_.size()), arguments_.data());
    require(status == dnnl_success, "oneDNN failed with status {}", static_cast<int>(status));
  }

 private:
  dnnl::primitive primitive_;
  dnnl::stream stream_;
  size_t scratch_end_;
  std::vector<dnnl::memory> memories_;
  std::vector<dnnl_exec_arg_t> arguments_;
  std::vector<Address> addresses_;
};

BoundPrimitive::Address input(size_t index) {
  return [=](const Operands& operands) { return operands.inputs[index]; };
}

const void* start_of_scratch(const Operands& operands) { return operands.scratch; }

}  // namespace

const void* PackedWeights::in_layout(const Layout& stored, const Layout& wanted) const {
  if (stored == wanted) return plain_.data();
  const std::scoped_lock lock(mutex_);
  const auto found = std::ranges::find_if(packed_, [&](const auto& entry) { return entry.first == wanted; });
  if (found != packed_.end()) return found->second.get();
  const Memory packed = allocate(wanted.get_size());
  dnnl::memory from = view(stored, plain_.data());
  dnnl::memory to = view(wanted, packed.get());
  dnnl::reorder(from, to).execute(dnnl::stream(cpu_engine()), from, to);
  return packed_.emplace_back(wanted, packed).second.get();
}

std::optional<Launch> plan_primitive(const Problem& problem, const PrimitiveInputs& inputs) {
  const Layout any(problem.weights.get_dims(), problem.weights_type, dnnl::memory::format_tag::any);
  const dnnl::primitive_desc description = problem.describe(
      inputs.constant_weights || problem.needs_packed_weights ? any : problem.weights, base_attributes());
  if (!description || std::string_view(description.impl_info_str()).find("ref") != std::string_view::npos)
    return std::nullopt;

  const Layout weights = description.weights_desc();
  const bool packs_each_call = !inputs.constant_weights && weights != problem.weights;
  const size_t packed_bytes = packs_each_call ? whole_cache_lines(weights.get_size()) : 0;
  std::vector<BoundPrimitive> primitives;
  if (packs_each_call) {
    BoundPrimitive& pack = primitives.emplace_back(
        dnnl::reorder::primitive_desc(cpu_engine(), problem.weights, cpu_engine(), weights, base_attributes()),
        packed_bytes);
    pack.bind(DNNL_ARG_FROM, problem.weights, input(inputs.weights));
    pack.bind(DNNL_ARG_TO, weights, start_of_scratch);
  }

  BoundPrimitive& compute = primitives.emplace_back(description, packed_bytes);
  compute.bind(DNNL_ARG_SRC, problem.source, input(inputs.source));
  compute.bind(DNNL_ARG_DST, problem.result, [](const Operands& operands) { return operands.output; });
  if (inputs.constant_weights) {
    const void* packed = inputs.constant_weights->in_layout(problem.weights, weights);
    compute.bind(DNNL_ARG_WEIGHTS, weights, [=](const Operands& /*operands*/) { return packed; });
  } else {
    compute.bind(DNNL_ARG_WEIGHTS, weights, packs_each_call ? start_of_scratch : input(inputs.weights));
  }

  const size_t scratch_bytes = std::max(primitives.front().scratch_end(), compute.scratch_end());
  return Launch{format("onednn {} ({})", problem.name, description.impl_info_str()), scratch_bytes,
                [primitives = std::move(primitives)](const Operands& operands) {
                  for (const BoundPrimitive& primitive : primitives) primitive(operands);
                }};
}

}  // namespace ingot::cpu
