#include "ir/tensor.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <numeric>

#include "ir/scalar_math.hpp"

namespace ingot {
namespace {

int64_t checked_size(const Ints& shape) {
  require(std::ranges::all_of(shape, [](int64_t size) { return size >= 0; }), "the shape {} has a negative size",
          shape);
  return element_count(shape);
}

template <class Word>
void copy_row(int64_t count, const std::byte* from, int64_t from_step, std::byte* to, int64_t to_step) {
  constexpr int64_t width = sizeof(Word);
  for (int64_t i = 0; i < count; ++i) std::memcpy(to + i * to_step * width, from + i * from_step * width, width);
}

}  // namespace

Tensor::Tensor(DType dtype, Ints shape) : dtype_(dtype), shape_(std::move(shape)), size_(checked_size(shape_)) {
  data_ = {std::calloc(std::max<int64_t>(size_, 1), size_of(dtype)), std::free};
  require(data_ != nullptr, "there is not enough memory for a tensor of {}", type());
}

Tensor::Tensor(DType dtype, Ints shape, std::string_view bytes, std::shared_ptr<const void> owner)
    : dtype_(dtype), shape_(std::move(shape)), size_(checked_size(shape_)) {
  const int64_t needed = (Dim(size_) * static_cast<int64_t>(size_of(dtype))).value();
  require(std::ssize(bytes) == needed, "a tensor of {} needs {} bytes but has {}", type(), needed, bytes.size());
  if (!bytes.empty() &&
      reinterpret_cast<std::uintptr_t>(bytes.data()) % std::min(size_of(dtype), alignof(void*)) == 0) {
    data_ = {std::const_pointer_cast<void>(std::move(owner)), const_cast<char*>(bytes.data())};
    return;
  }
  *this = Tensor(dtype, shape_);
  std::ranges::copy(bytes, data<char>());
}

Tensor Tensor::of_strings(Ints shape, std::span<const std::string> strings) {
  const auto joined = std::make_shared<const std::string>(format("{}", fmt::join(strings, "")));
  std::vector<std::string_view> views;
  views.reserve(strings.size());
  const char* next = joined->data();
  for (const std::string& text : strings) next += views.emplace_back(next, text.size()).size();
  Tensor tensor = of(std::move(shape), views);
  tensor.retain(joined);
  return tensor;
}

Tensor Tensor::of_list(std::vector<Tensor> items) {
  Tensor list;
  list.dtype_ = DType::list;
  list.shape_ = {};
  list.size_ = 1;
  list.data_ = std::make_shared<std::vector<Tensor>>(std::move(items));
  return list;
}

void Tensor::retain(std::shared_ptr<const void> owner) {
  data_ = {std::make_shared<std::pair<std::shared_ptr<void>, std::shared_ptr<const void>>>(data_, std::move(owner)),
           data_.get()};
}

std::vector<Tensor> Tensor::take_items() const {
  if (data_.use_count() > 1) return items();
  return std::move(*static_cast<std::vector<Tensor>*>(data_.get()));
}

Tensor Tensor::reshaped(Ints shape) const {
  require(checked_size(shape) == size_, "{} cannot be reshaped to {}", type(), shape);
  Tensor result = *this;
  result.shape_ = std::move(shape);
  return result;
}

Tensor Tensor::cast(DType dtype) const {
  if (dtype == dtype_) return *this;
  Tensor result(dtype, shape_);
  visit_dtype(dtype_, [&]<class From>() {
    visit_dtype(dtype, [&]<class To>() {
      std::transform(data<From>(), data<From>() + size_, result.data<To>(), [](From value) {
        return static_cast<To>(scalar::convert<ArithmeticType<To>>(static_cast<ArithmeticType<From>>(value)));
      });
    });
  });
  return result;
}

int64_t offset_of(const Ints& index, const Ints& strides) {
  return std::inner_product(index.begin(), index.end(), strides.begin(), int64_t{0});
}

Ints broadcast_strides(const Ints& shape) {
  Ints strides = strides_of(shape);
  for (size_t i = 0; i < shape.size(); ++i) strides[i] *= shape[i] == 1 ? 0 : 1;
  return strides;
}

void copy_strided(const Ints& shape, const Tensor& from, const Strided& source, Tensor& to, const Strided& target) {
  if (element_count(shape) == 0) return;
  // The innermost loop takes the last axis that is longer than 1.
  size_t inner = shape.size();
  while (inner > 0 && shape[inner - 1] == 1) --inner;
  const int64_t count = inner > 0 ? shape[inner - 1] : 1;
  const int64_t from_step = inner > 0 ? source.strides[inner - 1] : 0;
  const int64_t to_step = inner > 0 ? target.strides[inner - 1] : 0;
  const auto width = static_cast<int64_t>(size_of(from.dtype()));
  const auto copy = from.dtype() == DType::string ? &copy_row<std::string_view>
                                                  : visit_dtype(from.dtype(), []<class T>() { return &copy_row<T>; });
  for_each_index(Ints(shape.begin(), shape.begin() + std::max<int64_t>(static_cast<int64_t>(inner) - 1, 0)),
                 [&](const Ints& i) {
                   copy(count, from.data() + (source.start + offset_of(i, source.strides)) * width, from_step,
                        to.data() + (target.start + offset_of(i, target.strides)) * width, to_step);
                 });
}

}  // namespace ingot
