#pragma once

#include <map>

#include "backend/cuda/codegen/tactic.hpp"

namespace ingot::cuda {

std::string_view type_name(DType dtype);

/// Writes the CUDA source of one kernel, and collects the arguments that the source refers to as `args`.
/// Only numbers and names of Ingot's own reach the text: a model's symbols become numbered arguments.
class SourceWriter {
 public:
  explicit SourceWriter(std::vector<Slot> slots) : slots_(std::move(slots)) {}

  template <class... Args>
  void line(fmt::format_string<Args...> text, Args&&... args) {
    text_ += std::string(2 * (scopes_.size() - 1), ' ') + format(text, std::forward<Args>(args)...) + '\n';
  }
  /// Writes `head {`.
  void open(std::string_view head);
  /// Opens the kernel itself, for blocks of `threads`, of which `resident` must fit on a multiprocessor, and
  /// `cluster` run together.
  void open_entry(int64_t threads, int64_t resident = 0, int64_t cluster = 1);
  void close(std::string_view tail = "");

  /// Names a pure expression. One that is already named in an open scope is not written again.
  std::string let(const std::string& expression);
  std::string fresh_name();

  /// An expression of type int. A symbol that starts with an underscore is a variable of that name.
  std::string integer(const Dim& dim);
  /// An expression that is true where no guard is negative.
  std::string condition(const Shape& guards);
  std::string buffer(size_t slot);
  const Slot& slot(size_t number) const { return slots_.at(number); }

  /// The kernel, with `header` included and `Args` declared before what was written.
  Kernel finish(std::string_view header, Dim blocks, std::vector<TensorMapSpec> maps = {}) &&;

 private:
  std::string size_argument(const Dim& size);
  std::string varying_atom(const Atom& atom);

  std::vector<Slot> slots_;
  std::string text_;
  std::vector<std::map<std::string, std::string>> scopes_{1};
  size_t name_count_ = 0;
  std::vector<size_t> used_slots_;
  Shape sizes_;
  int64_t threads_ = 0;
};

}  // namespace ingot::cuda
