#include "ir/tensor.hpp"

#include <immintrin.h>

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "base/pages.hpp"
#include "ir/scalar_math.hpp"

namespace ingot {
namespace {

int64_t checked_size(const Ints& shape) {
  require(std::ranges::all_of(shape, [](int64_t size) { return size >= 0; }), "the shape {} has a negative size",
          shape);
  return element_count(shape);
}

template <class From, class To>
void convert_all(const From* from, int64_t count, To* to) {
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) {
    to[i] = static_cast<To>(scalar::convert<ArithmeticType<To>>(static_cast<ArithmeticType<From>>(from[i])));
  }
}

/// Without these instructions each float16 costs a library call.
template <class From, class To>
[[gnu::flatten, gnu::target("avx2,f16c")]] void convert_with_avx2(const From* from, int64_t count, To* to) {
  constexpr int64_t lanes = 8;
  int64_t done = 0;
  if constexpr (std::is_same_v<To, Float16>) {
    for (; done + lanes <= count; done += lanes) {
      _mm_storeu_si128(reinterpret_cast<__m128i*>(to + done),
                       _mm256_cvtps_ph(_mm256_loadu_ps(from + done), _MM_FROUND_TO_NEAREST_INT));
    }
  }
  convert_all(from + done, count - done, to + done);
}

template <class From, class To>
void convert_quickly(const From* from, int64_t count, To* to) {
  if constexpr ((std::is_same_v<From, float> && is_half_type<To>) ||
                (is_half_type<From> && std::is_same_v<To, float>)) {
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("f16c")) return convert_with_avx2(from, count, to);
  }
  convert_all(from, count, to);
}

}  // namespace

Tensor::Tensor(DType dtype, Ints shape) : dtype_(dtype), shape_(std::move(shape)), size_(checked_size(shape_)) {
  data_ = {std::calloc(std::max<int64_t>(size_, 1), size_of(dtype)), std::free};
  require(data_ != nullptr, "there is not enough memory for a tensor of {}", type());
  if (bytes().size() >= huge_page) prepare_pages(data_.get(), bytes().size());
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
    visit_dtype(dtype, [&]<class To>() { convert_quickly(data<From>(), size_, result.data<To>()); });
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

}  // namespace ingot
