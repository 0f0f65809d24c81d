// The matrix kernel for every GPU and every shape. Generated code gathers the left operand, so it serves any
// convolution, layout and element type. It multiplies on tensor cores or plainly in float32.
#pragma once

#include "gemm_common.cuh"
#include "mma.cuh"

namespace ingot {

template <class G>
class PortableGemm {
  using Args = typename G::Args;
  using Element = typename G::Element;

  static constexpr int kThreads = G::kTileRows * G::kWarpsAcross;  // A warp takes 32 rows.
  static constexpr int kWarpColumns = G::kTileColumns / G::kWarpsAcross;
  using Epilogue = WarpEpilogue<G, 2, 16, kWarpColumns>;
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
    wait_for_inputs(args.status);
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
    const unsigned across = G::padded_columns(args) / G::kRun;
    const unsigned run = blockIdx.x * blockDim.x + threadIdx.x;
    const unsigned line = run / across;
    const Corner at{int(line / G::rows(args)), int(line % G::rows(args)), int(run % across) * G::kRun};
    wait_for_inputs(args.status);
    if (at.batch >= G::batches(args)) return;
    Run<G> total{};
#pragma unroll 8
    for (int part = 0; part < G::kSplit; ++part) total.add(partial_sum(args, part, at));
    finish_run<G>(args, at, total);
  }

 private:
  explicit PortableGemm(const Args& args)
      : args_(args), corner_(corner_of<G>(args, blockIdx.x / G::kSplit, gridDim.x / G::kSplit)) {}

  static Run<G>& partial_sum(const Args& args, int part, Corner at) {
    const long long line = (static_cast<long long>(part) * G::batches(args) + at.batch) * G::rows(args) + at.row;
    return static_cast<Run<G>*>(G::partial_sums(args))[(line * G::padded_columns(args) + at.column) / G::kRun];
  }

  // Neighbouring threads follow whichever direction is contiguous in the left operand's source.
  static int item(int i) { return i * kThreads + threadIdx.x % kThreads; }
  static int left_row(int i) { return G::kRowsAreAdjacent ? item(i) % G::kTileRows : item(i) / kChunks; }
  static int left_chunk(int i) { return G::kRowsAreAdjacent ? item(i) / G::kTileRows : item(i) % kChunks; }

  void fetch(int slice) {
#pragma unroll
    for (int i = 0; i < kLeftLoads; ++i) {
      const int row = min(corner_.row + left_row(i), G::rows(args_) - 1);
      left_[i] = G::load_left(args_, corner_.batch, row, slice * kChunks + left_chunk(i));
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
    if constexpr (is_same<Element, float> && G::kTf32) {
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
      slice.left[left_row(i)][left_chunk(i)] = rounded(left_bits<G>(args_, left_[i]));
    }
#pragma unroll
    for (int i = 0; i < kRightLoads; ++i) slice.right[item(i) / kChunks][item(i) % kChunks] = rounded(right_[i]);
  }

  static int warp_row() { return threadIdx.x / 32 / G::kWarpsAcross * 32; }
  static int warp_column() { return threadIdx.x / 32 % G::kWarpsAcross * kWarpColumns; }

  void multiply_on_tensor_cores(const Slice& slice, int chunk) {
    uint4 a[2];
#pragma unroll
    for (int m = 0; m < 2; ++m) a[m] = load_left_operand(slice.left + warp_row() + m * 16, chunk);
#pragma unroll
    for (int n = 0; n < kWarpColumns / 16; ++n) {
      const uint4 b = load_right_operands(slice.right + warp_column() + n * 16, chunk);
#pragma unroll
      for (int m = 0; m < 2; ++m) mma_pair<typename G::LeftElement>(&sums_[m][n * 8], a[m], b);
    }
  }

  /// Fills the sums in the tensor cores' own layout.
  void multiply_in_float32(const Slice& slice, int chunk)
    requires is_same<Element, float>
  {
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
    const Corner corner = corner_.moved(warp_row(), warp_column());
    if constexpr (G::kSplit == 1) {
      Epilogue epilogue;
      epilogue.fetch(args_, corner);
      epilogue.finish(args_, corner, sums_);
    } else {
#pragma unroll
      for (int i = 0; i < Epilogue::kRuns; ++i) {
        const Corner at = Epilogue::place_of(corner, i);
        if (at.row >= G::rows(args_) || at.column >= G::padded_columns(args_)) continue;
        partial_sum(args_, part, at) = run_of<G>(sums_[Epilogue::slab_of(i)], Epilogue::group_of(i), i % 2);
      }
    }
  }

  const Args& args_;
  const Corner corner_;
  decltype(G::load_left(args_, 0, 0, 0)) left_[kLeftLoads];
  uint4 right_[kRightLoads];
  typename Epilogue::Sums sums_ = {};
};

}  // namespace ingot
