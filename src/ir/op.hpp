#pragma once

#include <concepts>
#include <memory>
#include <span>
#include <variant>

#include "ir/checks.hpp"
#include "ir/tensor.hpp"

namespace ingot {

class Graph;

/// A graph inside an op. It sees its own parameters and the model's symbols, and nothing else.
using Region = std::shared_ptr<const Graph>;

/// A field of a one-byte enum type, with the names of its values.
struct EnumField {
  template <class Enum>
  EnumField(Enum* field, std::span<const std::string_view> value_names)
      : value(reinterpret_cast<std::uint8_t*>(field)), names(value_names) {
    static_assert(sizeof(Enum) == 1);
  }
  std::uint8_t* value;
  std::span<const std::string_view> names;
};

/// One attribute of an op. Printing, parsing and comparing ops all derive from these.
struct Field {
  std::string_view name;
  std::variant<bool*, int64_t*, double*, std::string*, Ints*, Shape*, DType*, Tensor*, Region*, EnumField> value;
};
using Fields = std::vector<Field>;
using Types = std::vector<Type>;
using Tensors = std::vector<Tensor>;

/// What a shape rule sees.
struct Inference {
  std::span<const Type> inputs;
  Checks& checks;

  /// Input `i`; throws if there is none.
  const Type& operator[](size_t i) const;
};

/// Where the items of lists lie. On a GPU, a Tensor only describes memory that the host cannot read.
class ItemMemory {
 public:
  virtual ~ItemMemory() = default;
  virtual Tensor zeros(DType dtype, Ints shape) = 0;
  virtual void copy(void* to, const void* from, size_t bytes) = 0;
};

ItemMemory& host_memory();

/// What a reference evaluation sees.
struct Evaluation {
  std::span<const Tensor> inputs;
  std::span<const Type> results;
  const Bindings& bindings;
  ItemMemory* item_memory = &host_memory();

  const Tensor& operator[](size_t i) const { return inputs[i]; }
  Ints result_shape() const { return evaluate(results.front().shape, bindings); }
  /// Zeros of the first result's type.
  Tensor blank_result() const { return {results.front().dtype, result_shape()}; }
};

enum class Nature : std::uint8_t {
  kernel,       ///< Backends compile it. Its evaluation is only the reference, unless it is given strings.
  interpreted,  ///< Engines run its evaluation, on the host and between kernels: strings, tables, lists, control flow.
  effect,       ///< The same, but it is never folded or removed.
};

/// An op is a plain struct with its attributes, shape rule and reference evaluation.
/// `infer` returns a Type or Types, and `evaluate` a Tensor or Tensors. Strings in a result may point into the inputs.
///
/// An op whose results have sizes that the data decides lists new symbols in a Shape field called "defines". Each is
/// alone on some axis of a result, and takes its value from there. Such an op cannot use `result_shape`.
///
/// An op may declare `static constexpr Nature nature`.
template <class T>
concept OpDefinition = requires(T op, const Inference& inference, const Evaluation& evaluation) {
  { T::name } -> std::convertible_to<std::string_view>;
  { op.fields() } -> std::same_as<Fields>;
  op.infer(inference);
  op.evaluate(evaluation);
};

/// Any op. Immutable, and cheap to copy.
class Op {
 public:
  template <OpDefinition T>
  Op(T definition)  // NOLINT(google-explicit-constructor): every definition is an Op
      : self_(std::make_shared<Holder<T>>(std::move(definition))), name_(&T::name) {}

  std::string_view name() const { return *name_; }
  Types infer(const Inference& inference) const { return self_->infer(inference); }
  Tensors evaluate(const Evaluation& evaluation) const;
  Nature nature() const { return self_->nature(); }
  /// The symbols that take their values from its results.
  Shape defines() const;

  /// For reading. To change a field, use `edited`.
  Fields fields() const { return self_->fields(); }
  /// A copy whose fields `edit` has set.
  Op edited(const std::function<void(const Fields&)>& edit) const;

  template <OpDefinition T>
  bool is() const {
    return name_ == &T::name;
  }
  template <OpDefinition T>
  const T* as() const {
    return is<T>() ? &static_cast<const Holder<T>&>(*self_).definition : nullptr;
  }

 private:
  struct Erased {
    virtual ~Erased() = default;
    virtual Types infer(const Inference&) const = 0;
    virtual Tensors evaluate(const Evaluation&) const = 0;
    virtual Fields fields() = 0;
    virtual Nature nature() const = 0;
    virtual std::shared_ptr<Erased> clone() const = 0;
  };

  template <class T>
  struct Holder final : Erased {
    explicit Holder(T held) : definition(std::move(held)) {}
    Types infer(const Inference& inference) const override { return {definition.infer(inference)}; }
    Tensors evaluate(const Evaluation& evaluation) const override { return {definition.evaluate(evaluation)}; }
    Fields fields() override { return definition.fields(); }
    Nature nature() const override {
      if constexpr (requires { T::nature; }) return T::nature;
      return Nature::kernel;
    }
    std::shared_ptr<Erased> clone() const override { return std::make_shared<Holder>(definition); }
    T definition;
  };

  std::shared_ptr<Erased> self_;
  const std::string_view* name_;
};

}  // namespace ingot
