// The op IngotEngine, which runs an engine file inside a TensorFlow graph. It is a CPU op, since the C API gives no
// access to TensorFlow's GPU streams; the engine itself still runs on a GPU.
#include <cstdio>
#include <mutex>

#include "ingot/error.hpp"
#include "shared_engines.hpp"
#include "tensors.hpp"

namespace ingot::tf_op {
namespace {

constexpr const char* op_name = "IngotEngine";

using Names = std::vector<std::string>;

std::string string_attribute(Construction* node, const char* name) {
  const OwnedStatus status;
  std::int32_t count = 0;
  std::int32_t bytes = 0;
  tf().OpKernelConstruction_GetAttrSize(node, name, &count, &bytes, status.get());
  status.check();
  std::string text(bytes, '\0');
  tf().OpKernelConstruction_GetAttrString(node, name, text.data(), text.size(), status.get());
  status.check();
  return text;
}

Names names_attribute(Construction* node, const char* name) {
  const OwnedStatus status;
  std::int32_t count = 0;
  std::int32_t bytes = 0;
  tf().OpKernelConstruction_GetAttrSize(node, name, &count, &bytes, status.get());
  status.check();
  if (count <= 0) return {};
  std::string storage(bytes, '\0');
  std::vector<char*> starts(count);
  std::vector<size_t> lengths(count);
  tf().OpKernelConstruction_GetAttrStringList(node, name, starts.data(), lengths.data(), count, storage.data(),
                                              storage.size(), status.get());
  status.check();
  Names names;
  for (int i = 0; i < count; ++i) names.emplace_back(starts[i], lengths[i]);
  return names;
}

class Kernel {
 public:
  explicit Kernel(Construction* node)
      : id_(string_attribute(node, "engine_id")),
        device_(string_attribute(node, "engine_device")),
        input_names_(names_attribute(node, "input_names")),
        output_names_(names_attribute(node, "output_names")) {}

  void compute(Call* call) {
    if (tf().NumInputs(call) != std::ssize(input_names_) + 1 || tf().NumOutputs(call) != std::ssize(output_names_))
      throw Error({.cause = "the node's names do not match its tensors", .fix = "convert the model again"});
    const std::shared_ptr<const Engine> loaded = engine(call);
    if (only_loads()) return;
    Arrays inputs;
    for (size_t i = 0; i < input_names_.size(); ++i)
      inputs.emplace(input_names_[i], input_of(call, static_cast<int>(i) + 1));
    const Arrays results = loaded->run(inputs);
    for (size_t i = 0; i < output_names_.size(); ++i) {
      const auto result = results.find(output_names_[i]);
      if (result == results.end())
        throw Error({.cause = "the engine has no output '" + output_names_[i] + "'", .fix = "convert the model again"});
      set_output(call, static_cast<int>(i), result->second);
    }
  }

 private:
  /// Such a node runs while the SavedModel loads, so that the first call finds the engine ready.
  bool only_loads() const { return output_names_.empty(); }

  std::shared_ptr<const Engine> engine(Call* call) {
    const std::scoped_lock lock(mutex_);
    if (engine_ && !only_loads()) return engine_;
    const Array path = input_of(call, 0);
    const EngineSource source{id_, path.size() == 1 ? std::string(path.strings().front()) : "", device_};
    engine_ = only_loads() ? preload_engine(source) : claim_engine(source);
    return engine_;
  }

  std::string id_;
  std::string device_;
  Names input_names_;
  Names output_names_;
  std::mutex mutex_;
  std::shared_ptr<const Engine> engine_;
};

/// No exception may pass through TensorFlow's C frames.
template <class Context, class Work>
void reporting_to(Context* context, void (*fail)(Context*, Status*), const Work& work) {
  const auto report = [&](Code code, const char* message) {
    const OwnedStatus status;
    tf().SetStatus(status.get(), code, message);
    fail(context, status.get());
  };
  try {
    work();
  } catch (const Error& error) {
    report(invalid_argument, error.what());
  } catch (const std::bad_alloc&) {
    report(resource_exhausted, "there is not enough memory");
  } catch (const std::exception& error) {
    report(internal, error.what());
  }
}

void* create_kernel(Construction* node) {
  Kernel* kernel = nullptr;
  reporting_to(node, tf().OpKernelConstruction_Failure, [&] { kernel = new Kernel(node); });
  return kernel;
}

void run_kernel(void* kernel, Call* call) {
  reporting_to(call, tf().OpKernelContext_Failure, [&] { static_cast<Kernel*>(kernel)->compute(call); });
}

void delete_kernel(void* kernel) { delete static_cast<Kernel*>(kernel); }

void register_op() {
  const OwnedStatus status;
  OpDefinition* op = tf().NewOpDefinitionBuilder(op_name);
  tf().OpDefinitionBuilderAddInput(op, "path: string");
  tf().OpDefinitionBuilderAddInput(op, "inputs: input_types");
  tf().OpDefinitionBuilderAddOutput(op, "outputs: output_types");
  for (const char* attribute :
       {"input_types: list(type) >= 0", "output_types: list(type) >= 0", "input_names: list(string)",
        "output_names: list(string)", "engine_id: string", "engine_device: string"}) {
    tf().OpDefinitionBuilderAddAttr(op, attribute);
  }
  // A model may write variables or draw random numbers, so its calls must not be folded or merged.
  tf().OpDefinitionBuilderSetIsStateful(op, true);
  tf().OpDefinitionBuilderSetShapeInferenceFunction(op, tf().ShapeInferenceContextSetUnknownShape);
  tf().RegisterOpDefinition(op, status.get());
  status.check();
  tf().RegisterKernelBuilder(op_name, tf().NewKernelBuilder(op_name, "CPU", create_kernel, run_kernel, delete_kernel),
                             status.get());
  status.check();
}

/// tf.load_op_library takes the ops that a library registers while it is being opened.
[[gnu::constructor]] void on_load() {
  try {
    register_op();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "ingot: the op %s cannot be registered: %s\n", op_name, error.what());
  }
}

}  // namespace
}  // namespace ingot::tf_op
