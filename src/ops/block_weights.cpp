#include "ops/block_weights.hpp"

namespace ingot {

bool BlockWeights::is_well_formed() const {
  const auto is_matrix = [&](const Tensor& tensor, DType dtype) {
    return tensor.dtype() == dtype && tensor.shape().size() == 2 && tensor.size() > 0 &&
           tensor.shape().front() == columns();
  };
  return (bits == 2 || bits == 4 || bits == 8) && rank >= 2 && std::cmp_less_equal(rank, max_rank) &&
         is_matrix(codes, DType::u8) && is_matrix(scales, DType::f32) && is_matrix(zero_points, DType::u8) &&
         zero_points.shape() == scales.shape() && codes.shape().back() % (4 * blocks()) == 0;
}

Type BlockWeights::infer(const Inference& /*in*/) const {
  require(is_well_formed(), "codes of {} bits in {} do not fit the scales {} and the zero points {}", bits,
          codes.type(), scales.type(), zero_points.type());
  Shape shape(rank - 2, 1);
  shape.insert(shape.end(), {depth(), columns()});
  return {DType::f32, shape};
}

Tensor BlockWeights::evaluate(const Evaluation& in) const {
  Tensor by_columns(DType::f32, {columns(), depth()});
  const int64_t length = depth() / blocks();
  for (int64_t block = 0; block < scales.size(); ++block) {
    const int zero_point = zero_points.data<std::uint8_t>()[block];
    const float scale = scales.data<float>()[block];
    for (int64_t i = block * length; i < (block + 1) * length; ++i) {
      const int code = codes.data<std::uint8_t>()[i * bits / 8] >> i * bits % 8 & ((1 << bits) - 1);
      by_columns.data<float>()[i] = static_cast<float>(code - zero_point) * scale;
    }
  }
  Tensor result = in.blank_result();
  copy_strided({depth(), columns()}, by_columns, {0, {1, depth()}}, result, {0, {columns(), 1}});
  return result;
}

}  // namespace ingot
