#include "backend/harness.hpp"
#include "ops/activations.hpp"

namespace ingot::test {
namespace {

struct DenseRow {
  std::string_view name;
  Ints rows;
  int64_t depth;
  int64_t columns;
};

void dense_layer(Case& t, const DenseRow& row) {
  const Value x = t.input({t.symbol("rows", row.rows), row.depth});
  const Value sums = t.b.add(t.b.matmul(x, t.weight({row.depth, row.columns})), t.weight({row.columns}));
  EXPECT_EQ(t.matches_reference(leaky_relu(t.b, sums, 0.25)).step_count(), 1);
}

[[maybe_unused]] const bool dense_added = add_cases<DenseRow>("dense",
                                                              {{"tiny", {0, 1, 5}, 3, 7},
                                                               {"whole_tiles", {1, 64, 128}, 64, 256},
                                                               {"ragged_tiles", {1, 33, 130}, 100, 100},
                                                               {"odd_sizes", {2, 67}, 37, 19},
                                                               {"one_column", {50}, 256, 1},
                                                               {"depth_of_one", {1, 40}, 1, 24},
                                                               {"deep_with_few_rows", {1, 8}, 4096, 64},
                                                               {"classifier", {1, 3}, 512, 1001},
                                                               {"many_rows", {1, 3000}, 16, 24}},
                                                              dense_layer);

struct ProductRow {
  std::string_view name;
  Shape left;
  Shape right;
  Ints left_perm = {};
  Ints right_perm = {};
};

void product_of_inputs(Case& t, const ProductRow& row) {
  const auto operand = [&](const Shape& shape, const Ints& perm) {
    return perm.empty() ? t.input(shape) : t.b.transpose(t.input(shape), perm);
  };
  const Value left = operand(row.left, row.left_perm);
  t.matches_reference(t.b.matmul(left, operand(row.right, row.right_perm)));
}

[[maybe_unused]] const bool products_added =
    add_cases<ProductRow>("matmul",
                          {{"plain", {45, 64}, {64, 24}},
                           {"left_transposed", {64, 45}, {64, 24}, {1, 0}},
                           {"right_transposed", {45, 64}, {24, 64}, {}, {1, 0}},
                           {"both_transposed", {37, 45}, {19, 37}, {1, 0}, {1, 0}},
                           {"vector_by_matrix", {100}, {100, 30}},
                           {"matrix_by_vector", {30, 100}, {100}},
                           {"batched", {6, 20, 16}, {6, 16, 33}},
                           {"batched_transposed", {2, 3, 20, 16}, {2, 3, 25, 16}, {}, {0, 1, 3, 2}},
                           {"shared_right", {3, 5, 7, 24}, {24, 16}},
                           {"shared_right_left_transposed", {3, 24, 7}, {24, 16}, {0, 2, 1}},
                           {"shared_left", {7, 24}, {5, 24, 16}},
                           {"crossed_batches", {4, 1, 9, 16}, {1, 3, 16, 10}},
                           {"heads", {2, 17, 4, 16}, {2, 17, 4, 16}, {0, 2, 1, 3}, {0, 2, 3, 1}}},
                          product_of_inputs);

BACKEND_TEST(matmul_with_every_size_symbolic) {
  const Dim depth = t.symbol("depth", {0, 1, 40});
  const Value left = t.input({t.symbol("rows", {0, 3, 20}), depth});
  const Value right = t.input({depth, t.symbol("columns", {0, 5, 24})});
  t.matches_reference(t.b.add(t.b.matmul(left, right), 1));
}

BACKEND_TEST(matmul_with_constants_on_either_side) {
  const Value x = t.input({3, 24, 16});
  t.matches_reference({t.b.matmul(t.weight({10, 24}), x), t.b.matmul(x, t.weight({3, 16, 20}))});
}

BACKEND_TEST(matmul_of_other_types) {
  Values results;
  for (const DType dtype : {DType::f16, DType::bf16, DType::f64, DType::i32, DType::i64}) {
    const Value x = t.input({9, 40}, dtype, {-5, 5});
    results.push_back(t.b.matmul(x, t.weight({40, 24}, dtype, {-5, 5})));
  }
  t.matches_reference(results);
}

BACKEND_TEST(a_flattened_image_feeds_a_dense_layer_directly) {
  const Dim batch = t.symbol("batch", {0, 1, 4});
  const Value flat = t.b.reshape(t.input({batch, 4, 4, 16}), {batch, 256});
  EXPECT_EQ(t.matches_reference(t.b.matmul(flat, t.weight({256, 10}))).step_count(), 1);
}

BACKEND_TEST(attention) {
  const Dim length = t.symbol("length", {0, 1, 29});
  const Value x = t.input({2, length, 64});
  const auto heads = [&](const Ints& perm) {
    const Value projected = t.b.matmul(x, t.weight({64, 64}, DType::f32, {-0.2, 0.2}));
    return t.b.transpose(t.b.reshape(projected, {2, length, 4, 16}), perm);
  };
  const Value queries = heads({0, 2, 1, 3});
  const Value shares = t.b.softmax(t.b.mul(t.b.matmul(queries, heads({0, 2, 3, 1})), 0.25), -1);
  const Value mixed = t.b.transpose(t.b.matmul(shares, heads({0, 2, 1, 3})), {0, 2, 1, 3});
  t.matches_reference(t.b.add(t.b.reshape(mixed, x.shape()), x));
}

BACKEND_TEST(matmul_by_a_single_number) { t.matches_reference(t.b.matmul(t.input({40, 1}), t.weight({1, 1}))); }

}  // namespace
}  // namespace ingot::test
