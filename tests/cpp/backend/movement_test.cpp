#include <algorithm>

#include "backend/harness.hpp"
#include "ops/activations.hpp"
#include "ops/movement.hpp"
#include "ops/resize.hpp"

namespace ingot::test {
namespace {

BACKEND_TEST(a_slice_starts_at_the_remainder_of_a_large_number) {
  const Dim rows = t.symbol("rows", {4, 9});
  t.matches_reference(t.b.narrow(t.input({rows, 8}), 0, Dim(3'077'411'657) % (rows - 2), 2));
}

BACKEND_TEST(every_transpose_of_four_axes) {
  const Value x = t.input({3, 35, 6, 41});
  Values results;
  for (Ints perm = {0, 1, 2, 3}; std::ranges::next_permutation(perm).found;) results.push_back(t.b.transpose(x, perm));
  t.matches_reference(results);
}

BACKEND_TEST(transposes_of_each_element_size) {
  const Dim rows = t.symbol("rows", {0, 1, 3, 130});
  Values results;
  for (const DType dtype : {DType::boolean, DType::u8, DType::f16, DType::f32, DType::i64}) {
    results.push_back(t.b.transpose(t.input({rows, 257}, dtype, {0, 100}), {1, 0}));
  }
  t.matches_reference(results);
}

BACKEND_TEST(three_channels_move_first_and_last) {
  const Dim side = t.symbol("side", {1, 75});
  t.matches_reference(
      {t.b.move_axis(t.input({2, side, side, 3}), 3, 1), t.b.move_axis(t.b.mul(t.input({2, 3, side, side}), 2), 1, 3)});
}

BACKEND_TEST(depth_to_space_is_one_step) {
  const Dim height = t.symbol("height", {0, 1, 9});
  const Value blocks = t.b.reshape(t.input({2, height, 11, 12}), {2, height, 11, 2, 2, 3});
  const Value image = t.b.reshape(t.b.transpose(blocks, {0, 1, 3, 2, 4, 5}), {2, height * 2, 22, 3});
  EXPECT_EQ(t.matches_reference(relu(t.b, image)).step_count(), 1);
}

BACKEND_TEST(a_reshape_between_transposes_mixes_axes) {
  const Value mixed = t.b.reshape(t.b.transpose(t.input({35, 66}), {1, 0}), {42, 55});
  t.matches_reference({t.b.add(mixed, t.weight({55})), t.b.transpose(mixed, {1, 0})});
}

BACKEND_TEST(slices) {
  const Value x = t.input({t.symbol("rows", {0, 1, 2, 21}), 50, 7});
  t.matches_reference({t.b.slice(x, {{0, 1}}), t.b.slice(x, {{1, 3, -4, 5}, {2, 2, 5}}),
                       t.b.slice(x, {{.axis = 0, .step = -2}}), t.b.reverse(x, {1, 2}), t.b.slice(x, {{1, 9, 9}})});
}

BACKEND_TEST(split_parts_are_read_in_place) {
  const Values halves = t.b.split(t.input({t.symbol("rows", {0, 19}), 96}), 1, {48, 48});
  EXPECT_EQ(t.matches_reference(t.b.mul(halves[0], t.b.apply(Fn::sigmoid, {halves[1]}))).step_count(), 1);
}

BACKEND_TEST(concat_along_each_axis) {
  const Dim size = t.symbol("size", {0, 1, 13});
  const Value x = t.input({4, 30, 3});
  t.matches_reference({t.b.concat({x, t.input({size, 30, 3})}, 0), t.b.concat({t.input({4, size, 3}), x, x}, 1),
                       t.b.concat({relu(t.b, x), t.input({4, 30, size}), t.weight({4, 30, 1})}, 2)});
}

BACKEND_TEST(stack_and_tile) {
  const Value x = t.input({t.symbol("rows", {0, 1, 9}), 5}, DType::i32, {-99, 99});
  t.matches_reference({t.b.stack({x, t.b.add(x, 1)}, 2), t.b.tile(x, {3, 4})});
}

BACKEND_TEST(constant_padding) {
  const Value x = t.input({2, t.symbol("height", {0, 1, 45}), 38, 3});
  t.matches_reference({t.b.pad(x, {0, 3, 2, 0}, {0, 1, 4, 0}, 0), t.b.pad(x, {1, 0, 0, 2}, {0, 2, 0, 3}, -1.5),
                       t.b.pad(t.b.apply(Fn::exp, {x}), {0, 1, -2, 0}, {0, 0, 1, 0}, 0),
                       t.b.pad(x, {0, 0, 5, 0}, {0, 0, 0, 0}, t.input({}))});
}

BACKEND_TEST(padding_under_other_movements) {
  const Value padded = t.b.pad(t.input({33, 1500}), {2, 700}, {3, 5}, 7);
  t.matches_reference({t.b.reverse(padded, {0, 1}), t.b.slice(padded, {{0, 1, {}, 3}, {1, 2, {}, 7}}),
                       t.b.transpose(t.b.reshape(padded, {2205, 38}), {1, 0})});
}

BACKEND_TEST(padding_ends_inside_a_row_of_a_reshape) {
  t.matches_reference(t.b.add(t.b.reshape(t.b.pad(t.input({100}), {5}, {3}, 1), {27, 4}), 2));
}

BACKEND_TEST(mirrored_and_repeated_padding) {
  const Value x = t.input({2, t.symbol("height", {4, 17}), 9, 5});
  Values results;
  for (const PadMode mode : {PadMode::reflect, PadMode::symmetric, PadMode::edge, PadMode::wrap}) {
    results.push_back(t.b.pad(x, {0, 2, 3, 0}, {0, 3, 1, 2}, mode));
  }
  t.matches_reference(results);
}

BACKEND_TEST(an_embedding_lookup_is_one_step) {
  const Value ids = t.input({t.symbol("batch", {0, 1, 50}), 7}, DType::i64, {0, 99});
  EXPECT_EQ(t.matches_reference(t.b.mul(t.b.gather(t.weight({100, 48}), ids, 0), 2)).step_count(), 1);
}

BACKEND_TEST(gather_along_each_axis) {
  const Value x = t.input({11, 11, 11});
  const Value places = t.input({3, 20}, DType::i32, {0, 10});
  const Value from_either_end = t.b.wrap_negative(t.input({5}, DType::i64, {-11, 10}), 11);
  t.matches_reference({t.b.gather(x, places, 0), t.b.gather(x, places, 1), t.b.gather(x, places, 2),
                       t.b.gather(x, t.input({}, DType::u8, {0, 10}), 1),
                       t.b.gather(t.b.gather(x, from_either_end, 2), from_either_end, 0)});
}

BACKEND_TEST(gathered_rows_are_blended) {
  const Dim samples = t.symbol("samples", {0, 1, 150});
  const Dim channels = t.symbol("channels", {1, 3, 40, 1100});
  const Value table = t.b.reshape(t.b.transpose(t.input({2, channels, 15}), {0, 2, 1}), {30, channels});
  const auto tap = [&] {
    return t.b.mul(t.b.gather(table, t.input({samples, 4}, DType::i64, {0, 29}), 0), t.input({samples, 4, 1}));
  };
  const Value blended = t.b.add(tap(), tap());
  t.matches_reference(
      {t.b.reduce(Fn::add, t.b.add(tap(), tap()), {1}, false), t.b.transpose(t.b.max(blended, 0), {2, 0, 1})});
}

BACKEND_TEST(arithmetic_on_transposed_tensors_of_mixed_types) {
  const Dim rows = t.symbol("rows", {1, 70});
  const auto transposed = [&](DType dtype) { return t.b.transpose(t.input({37, rows}, dtype, {1, 9}), {1, 0}); };
  const Value wide = t.b.cast(t.b.mul(transposed(DType::i64), transposed(DType::i64)), DType::f32);
  const Value sum = t.b.add(t.b.mul(wide, t.input({rows, 1})), t.b.cast(transposed(DType::u8), DType::f32));
  t.matches_reference(t.b.select(t.b.less(transposed(DType::i32), 5), sum, t.b.apply(Fn::sin, {t.input({1, 37})})));
}

BACKEND_TEST(gather_of_padding_and_padding_of_gather) {
  const Value x = t.input({6, 10});
  const Value places = t.input({9}, DType::i32, {1, 5});
  t.matches_reference({t.b.gather(t.b.pad(x, {2, 0}, {0, 1}, 3), places, 0),
                       t.b.pad(t.b.gather(x, t.b.sub(places, 1), 0), {2, 1}, {2, 1}, 0)});
}

BACKEND_TEST(a_bad_index_is_an_error_and_the_next_call_works) {
  const Value table = t.weight({10, 64});
  const Value ids = t.input({5000}, DType::i64, {0, 9});
  t.b.checks.source = "node 'embedding'";
  const auto program = t.compile({t.b.gather(table, ids, 0)});
  const auto executor = program->executor();
  for (const int64_t bad : {int64_t{10}, int64_t{-1}, int64_t{1} << 32}) {
    Tensors inputs = t.random_inputs({});
    inputs[0].data<int64_t>()[4321] = bad;
    try {
      t.execute(*executor, inputs, {});
      ADD_FAILURE() << "the index " << bad << " was accepted";
    } catch (const Error& error) {
      EXPECT_STREQ(error.what(), index_out_of_range("node 'embedding'").what());
    }
    t.expect_reference_results(*executor, t.random_inputs({}), {});
  }
}

BACKEND_TEST(resizing) {
  const Dim side = t.symbol("side", {1, 14});
  const Value x = t.input({2, side, side, 8});
  const Value places = t.b.sub(t.b.mul(t.b.iota(DType::f32, {side * 2}), 0.5), 0.25);
  t.matches_reference(
      {sample_nearest(t.b, sample_nearest(t.b, x, 1, places, Rounding::half_up), 2, places, Rounding::half_up),
       sample_linear(t.b, sample_linear(t.b, x, 1, places), 2, places), sample_cubic(t.b, x, 2, places, {})});
}

BACKEND_TEST(concat_of_many_parts_with_an_epilogue) {
  const Dim rows = t.symbol("rows", {0, 70});
  const Dim last = t.symbol("last", {0, 5});
  Values parts;
  for (int64_t i = 0; i < 35; ++i) parts.push_back(t.input({rows, i % 3 == 0 ? 8 : 3}));
  parts.push_back(t.input({rows, last}));
  const Value joined = t.b.concat(parts, 1);
  t.matches_reference(t.b.max(t.b.mul(joined, t.input({joined.shape()[1]})), 0));
}

}  // namespace
}  // namespace ingot::test
