#pragma once

#include <map>

#include "backend/cuda/codegen/tactic.hpp"

namespace ingot::cuda {

std::string_view type_name(DType dtype);

/// A guard with its common factor divided out, which gives the lanes of a vector one and the same test.
Dim reduced_guard(const Dim& guard);

/// Writes the CUDA source of one kernel, and collects the arguments that the source refers to as `args`.
/// Only numbers and names of Ingot's own reach the text: a model's symbols become numbered arguments.
class SourceWriter {
 public:
  explicit SourceWriter(std::vector<Slot> slots) : slots_(std::move(slots)) {}

  /// In the kernel of a group, what follows is for the step that lies `steps_back` before the last, and has these
  /// slots.
  void begin_step(std::vector<Slot> slots, size_t steps_back, bool is_kept_inside);
  /// The step's result never reaches memory.
  bool is_kept_inside() const { return is_kept_inside_; }

  template <class... Args>
  void line(fmt::format_string<Args...> text, Args&&... args) {
    text_ += std::string(2 * (scopes_.size() - 1), ' ') + format(text, std::forward<Args>(args)...) + '\n';
  }
  /// Writes `head {`.
  void open(std::string_view head);
  /// Writes the kernel itself, which makes one call, for blocks of `threads`. Of those, `resident` must fit on a
  /// multiprocessor, and `cluster` run together.
  void write_entry(std::string_view call, int64_t threads, int64_t resident = 0, int64_t cluster = 1);
  void close(std::string_view tail = "");

  /// Names a pure expression. One that is already named in an open scope is not written again.
  std::string let(const std::string& expression);
  std::string fresh_name();

  /// An expression of type int. A symbol that starts with an underscore is a variable of that name.
  std::string integer(const Dim& dim);
  /// An expression that is true where no guard is negative.
  std::string condition(const Shape& guards);
  std::string buffer(size_t slot);
  std::string status() const {
    return steps_back_ > 0 ? format("args.status.earlier({})", steps_back_) : "args.status";
  }
  const std::vector<Slot>& slots() const { return slots_; }
  const Slot& slot(size_t number) const { return slots_.at(number); }

  /// The kernel, with `header` included and `Args` declared before what was written.
  Kernel finish(std::string_view header, Dim blocks, std::vector<TensorMapSpec> maps = {}) &&;

 private:
  std::string size_argument(const Dim& size);
  std::string varying_atom(const Atom& atom);

  std::vector<Slot> slots_;
  size_t steps_back_ = 0;
  bool is_kept_inside_ = false;
  std::string text_;
  std::vector<std::map<std::string, std::string>> scopes_{1};
  size_t name_count_ = 0;
  std::vector<SlotRef> used_slots_;
  Shape sizes_;
  int64_t threads_ = 0;
};

}  // namespace ingot::cuda
