// A warp's tensor-core instructions, and the copies that feed them, on every GPU from sm_75.
#pragma once

#include "common.cuh"

namespace ingot {

/// Four matrices of 8 rows by 16 bytes. Each group of eight lanes names the rows of one.
inline uint4 load_matrices(const uint4& row) {
  uint4 r;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(r.x), "=r"(r.y), "=r"(r.z), "=r"(r.w)
               : "r"(shared_address(&row))
               : "memory");
  return r;
}

inline uint4 load_matrices_transposed(const uint4& row) {
  uint4 r;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(r.x), "=r"(r.y), "=r"(r.z), "=r"(r.w)
               : "r"(shared_address(&row))
               : "memory");
  return r;
}

/// The left operand of an mma: 16 rows from `rows`, by two chunks of 16 bytes from `chunk`.
template <int kPitch>
uint4 load_left_operand(const uint4 (*rows)[kPitch], int chunk) {
  const int lane = threadIdx.x % 32;
  return load_matrices(rows[lane % 16][chunk + lane / 16]);
}

/// The right operands of two, from 16 columns that are stored as rows.
template <int kPitch>
uint4 load_right_operands(const uint4 (*columns)[kPitch], int chunk) {
  const int lane = threadIdx.x % 32;
  return load_matrices(columns[lane / 16 * 8 + lane % 8][chunk + lane / 8 % 2]);
}

/// 16 rows by 8 columns over 32 bytes of depth. Floats are TF32, and the right operand of any integers is signed.
template <class Left, class Sum>
void mma(Sum* d, uint4 a, unsigned b0, unsigned b1) {
#define INGOT_MMA(kind, text) \
  asm(text : kind(d[0]), kind(d[1]), kind(d[2]), kind(d[3]) : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b0), "r"(b1))
#if __CUDA_ARCH__ >= 800
#define INGOT_WHOLE(form) "mma.sync.aligned." form " {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
  if constexpr (is_same<Left, float>) INGOT_MMA("+f", INGOT_WHOLE("m16n8k8.row.col.f32.tf32.tf32.f32"));
  if constexpr (is_same<Left, Half>) INGOT_MMA("+f", INGOT_WHOLE("m16n8k16.row.col.f32.f16.f16.f32"));
  if constexpr (is_same<Left, BFloat>) INGOT_MMA("+f", INGOT_WHOLE("m16n8k16.row.col.f32.bf16.bf16.f32"));
  if constexpr (is_same<Left, Float8>) INGOT_MMA("+f", INGOT_WHOLE("m16n8k32.row.col.f32.e4m3.e4m3.f32"));
  if constexpr (is_same<Left, signed char>) INGOT_MMA("+r", INGOT_WHOLE("m16n8k32.row.col.s32.s8.s8.s32"));
  if constexpr (is_same<Left, unsigned char>) INGOT_MMA("+r", INGOT_WHOLE("m16n8k32.row.col.s32.u8.s8.s32"));
#else
#define INGOT_HALF(operands) \
  "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}," operands ",{%0,%1,%2,%3};"
#define INGOT_QUARTER(type, sums, operands) \
  "mma.sync.aligned.m8n8k16.row.col.s32." type ".s8.s32 " sums "," operands "," sums ";"
#define INGOT_QUARTERS(type)                  \
  INGOT_QUARTER(type, "{%0,%1}", "{%4},{%8}") \
  INGOT_QUARTER(type, "{%2,%3}", "{%5},{%8}") \
  INGOT_QUARTER(type, "{%0,%1}", "{%6},{%9}") INGOT_QUARTER(type, "{%2,%3}", "{%7},{%9}")
  static_assert(is_same<Left, Half> || is_integer_byte<Left>);
  if constexpr (is_same<Left, Half>) INGOT_MMA("+f", INGOT_HALF("{%4,%5},{%8}") INGOT_HALF("{%6,%7},{%9}"));
  if constexpr (is_same<Left, signed char>) INGOT_MMA("+r", INGOT_QUARTERS("s8"));
  if constexpr (is_same<Left, unsigned char>) INGOT_MMA("+r", INGOT_QUARTERS("u8"));
#endif
}

/// 16 rows by 16 columns, with `b` from `load_right_operands`.
template <class Left, class Sum>
void mma_pair(Sum* d, uint4 a, uint4 b) {
  mma<Left>(d, a, b.x, b.y);
  mma<Left>(d + 4, a, b.z, b.w);
}

/// Starts to copy 16 bytes into shared memory, or zeros unless `inside`.
inline void copy_chunk(uint4& to, const void* from, bool inside = true) {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(shared_address(&to)), "l"(from), "r"(inside * 16)
               : "memory");
#else
  to = inside ? *static_cast<const uint4*>(from) : uint4{};
#endif
}

/// Waits for the copies of the whole block.
inline void finish_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
  __syncthreads();
}

/// Calls `visit(row, column)` for a grid of items, which the block's threads take in turn.
template <int kThreads, int kRows, int kColumns, class Visit>
void share_out(Visit visit) {
#pragma unroll
  for (int first = 0; first < kRows * kColumns; first += kThreads) {
    const unsigned item = first + threadIdx.x % kThreads;
    if (item < kRows * kColumns) visit(int(item / kColumns), int(item % kColumns));
  }
}

}  // namespace ingot
