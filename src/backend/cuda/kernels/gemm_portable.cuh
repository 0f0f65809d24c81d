// The matrix kernel for every GPU and every shape. Generated code gathers the left operand, so it serves any
// convolution, layout and element type. It multiplies on tensor cores in float16 or TF32, or plainly in float32.
#pragma once

#include "gemm_common.cuh"

namespace ingot {

template <class G>
class PortableGemm {
  using Args = typename G::Args;
  using Element = typename G::Element;

  static constexpr int kThreads = G::kTileRows * G::kWarpsAcross;  // A warp takes 32 rows.
  static constexpr int kWarpColumns = G::kTileColumns / G::kWarpsAcross;
  static constexpr int kGroups = kWarpColumns / kGroupColumns;
  // A slice of the depth is four chunks of 16 bytes. The fifth staggers the rows over the banks.
  static constexpr int kChunks = 4;
  static constexpr int kPitch = kChunks + 1;
  static constexpr int kChunkElements = 16 / sizeof(Element);
  static constexpr int kLeftLoads = G::kTileRows * kChunks / kThreads;
  static constexpr int kRightLoads = G::kTileColumns * kChunks / kThreads;

  struct Slice {
    uint4 left[G::kTileRows][kPitch];
    uint4 right[G::kTileColumns][kPitch];
  };

 public:
  static void run(const Args& args) {
    __shared__ Slice slices[2];
    PortableGemm self(args);
    const int count = G::depth_slices(args);
    const int part = blockIdx.x % G::kSplit;
    const int first = count * part / G::kSplit;
    const int last = count * (part + 1) / G::kSplit;
    wait_for_previous_kernel();
    if (first < last) self.fetch(first);
#pragma unroll G::kUnrolledSlices
    for (int slice = first; slice < last; ++slice) {
      self.stash(slices[slice % 2]);
      __syncthreads();
      if (slice + 1 < last) self.fetch(slice + 1);
      self.multiply(slices[slice % 2]);
    }
    self.finish(part);
  }

  /// The second kernel of a split product: adds up the parts, in order, and runs the epilogue.
  static void sum_parts(const Args& args) {
    const unsigned across = G::padded_columns(args) / 8;
    const unsigned octet = blockIdx.x * blockDim.x + threadIdx.x;
    const unsigned line = octet / across;
    const Corner at{int(line / G::rows(args)), int(line % G::rows(args)), int(octet % across) * 8};
    wait_for_previous_kernel();
    if (at.batch >= G::batches(args)) return;
    Octet total{};
#pragma unroll 8
    for (int part = 0; part < G::kSplit; ++part) total.add(partial_sum(args, part, at));
    finish_octet<G>(args, at, total);
  }

 private:
  explicit PortableGemm(const Args& args)
      : args_(args), corner_(corner_of<G>(args, blockIdx.x / G::kSplit, gridDim.x / G::kSplit)) {}

  static Octet& partial_sum(const Args& args, int part, Corner at) {
    const long long line = (static_cast<long long>(part) * G::batches(args) + at.batch) * G::rows(args) + at.row;
    return static_cast<Octet*>(G::partial_sums(args))[(line * G::padded_columns(args) + at.column) / 8];
  }

  // Neighbouring threads follow whichever direction is contiguous in the left operand's source.
  static int item(int i) { return i * kThreads + threadIdx.x % kThreads; }
  static int left_row(int i) { return G::kRowsAreAdjacent ? item(i) % G::kTileRows : item(i) / kChunks; }
  static int left_chunk(int i) { return G::kRowsAreAdjacent ? item(i) / G::kTileRows : item(i) % kChunks; }

  void fetch(int slice) {
#pragma unroll
    for (int i = 0; i < kLeftLoads; ++i) {
      const int row = min(corner_.row + left_row(i), G::rows(args_) - 1);
      G::load_left(args_, corner_.batch, row, slice * kChunks + left_chunk(i), left_[i]);
    }
#pragma unroll
    for (int i = 0; i < kRightLoads; ++i) {
      const int column = min(corner_.column + item(i) / kChunks, G::padded_columns(args_) - 1);
      const int line = corner_.batch * G::padded_columns(args_) + column;
      const int chunk = (line * G::stored_slices(args_) + slice) * kChunks + item(i) % kChunks;
      right_[i] = load<Element, kChunkElements, false>(G::right(args_), chunk * kChunkElements).bits;
    }
  }

  /// Tensor cores would truncate to TF32, which biases long sums.
  static uint4 rounded(uint4 chunk) {
    if constexpr (G::kTf32) {
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        unsigned& word = reinterpret_cast<unsigned*>(&chunk)[i];
        asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(word) : "f"(__uint_as_float(word)));
      }
    }
    return chunk;
  }

  void stash(Slice& slice) const {
#pragma unroll
    for (int i = 0; i < kLeftLoads; ++i) {
      if constexpr (G::kNarrowsLeft) check_half_range(args_.status, left_[i]);
      slice.left[left_row(i)][left_chunk(i)] = rounded(pack<Element>(left_[i]).bits);
    }
#pragma unroll
    for (int i = 0; i < kRightLoads; ++i) slice.right[item(i) / kChunks][item(i) % kChunks] = rounded(right_[i]);
  }

  static int warp_row() { return threadIdx.x / 32 / G::kWarpsAcross * 32; }
  static int warp_column() { return threadIdx.x / 32 % G::kWarpsAcross * kWarpColumns; }

  static uint4 load_matrices(const uint4& row) {
    uint4 r;
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(r.x), "=r"(r.y), "=r"(r.z), "=r"(r.w)
                 : "r"(shared_address(&row))
                 : "memory");
    return r;
  }

  /// 16 rows by 8 columns over 32 bytes of depth.
  static void mma(float* d, uint4 a, unsigned b0, unsigned b1) {
#define INGOT_SUMS "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
#define INGOT_MMA(shape_and_types)                                                                     \
  asm("mma.sync.aligned." shape_and_types ".f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};" \
      : INGOT_SUMS                                                                                     \
      : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b0), "r"(b1))
#if __CUDA_ARCH__ >= 800
    if constexpr (G::kTf32) {
      INGOT_MMA("m16n8k8.row.col.f32.tf32.tf32");
    } else {
      INGOT_MMA("m16n8k16.row.col.f32.f16.f16");
    }
#else
    asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5}, {%8}, {%0,%1,%2,%3};"
        "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%6,%7}, {%9}, {%0,%1,%2,%3};"
        : INGOT_SUMS
        : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b0), "r"(b1));
#endif
  }

  void multiply_on_tensor_cores(const Slice& slice, int chunk) {
    const int lane = threadIdx.x % 32;
    uint4 a[2];
#pragma unroll
    for (int m = 0; m < 2; ++m) a[m] = load_matrices(slice.left[warp_row() + m * 16 + lane % 16][chunk + lane / 16]);
#pragma unroll
    for (int n = 0; n < kWarpColumns / 16; ++n) {
      const uint4 b =
          load_matrices(slice.right[warp_column() + n * 16 + lane / 16 * 8 + lane % 8][chunk + lane / 8 % 2]);
#pragma unroll
      for (int m = 0; m < 2; ++m) {
        mma(&sums_[m][n * 8], a[m], b.x, b.y);
        mma(&sums_[m][n * 8 + 4], a[m], b.z, b.w);
      }
    }
  }

  /// Fills the sums in the tensor cores' own layout.
  void multiply_in_float32(const Slice& slice, int chunk) {
    const int lane = threadIdx.x % 32;
    Pack<float, 4> a[4];
#pragma unroll
    for (int m = 0; m < 4; ++m) a[m] = {slice.left[warp_row() + m * 8 + lane / 4][chunk]};
#pragma unroll
    for (int n = 0; n < kWarpColumns / 4; ++n) {
      const Pack<float, 4> b{slice.right[warp_column() + n / 2 * 8 + lane % 4 * 2 + n % 2][chunk]};
#pragma unroll
      for (int i = 0; i < 16; ++i) {
        const int m = i % 4, k = i / 4;
        float& sum = sums_[m / 2][n / 2 * 4 + m % 2 * 2 + n % 2];
        sum = fmaf(a[m][k], b[k], sum);
      }
    }
  }

  void multiply(const Slice& slice) {
#pragma unroll
    for (int chunk = 0; chunk < kChunks; ++chunk) {
      if constexpr (is_same<Element, float> && !G::kTf32) {
        multiply_in_float32(slice, chunk);
      } else if (chunk % 2 == 0) {
        multiply_on_tensor_cores(slice, chunk);
      }
    }
  }

  void finish(int part) const {
#pragma unroll
    for (int m = 0; m < 2; ++m) {
      const Corner corner = corner_.moved(warp_row() + m * 16, warp_column());
      if constexpr (G::kSplit == 1) {
        finish_rows<G, kGroups>(args_, corner, sums_[m]);
      } else {
#pragma unroll
        for (int i = 0; i < kGroups * 2; ++i) {
          const Corner at = corner.octet(i / 2, i % 2);
          if (at.row >= G::rows(args_) || at.column >= G::padded_columns(args_)) continue;
          partial_sum(args_, part, at) = octet_of(sums_[m], i / 2, i % 2);
        }
      }
    }
  }

  const Args& args_;
  const Corner corner_;
  float left_[kLeftLoads][kChunkElements];
  uint4 right_[kRightLoads];
  float sums_[2][kWarpColumns / 2] = {};
};

}  // namespace ingot
