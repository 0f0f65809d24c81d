// A convolution over an image of at most four channels, and the max pool after it. Generated code reads each pixel of a
// patch once, in whatever layout and type the model has; the tensor cores then take their windows from shared memory.
#pragma once

#include "image_tiles.cuh"
#include "stem_products.cuh"

namespace ingot {

template <class G, class Pool, template <class, int> class ProductsOf>
class Stem {
  using Args = typename G::Args;
  using Conv = Window<G>;
  using PixelBits = typename Pack<typename G::LeftElement, 4>::Bits;
  using RunBits = typename Pack<typename G::Stored, is_present<Pool> ? 8 : 1>::Bits;

  static constexpr int kPixelWords = sizeof(PixelBits) / 4;
  static constexpr int kRowSteps = ceil_div(G::kTapsX * kPixelWords, 8);  // A step is 32 bytes of depth.
  static constexpr int kSteps = G::kTapsY * kRowSteps;
  using Products = ProductsOf<G, kSteps>;

  static constexpr int kGroups = G::kTileColumns / 32;
  static constexpr int kColumnWarps = G::kTileColumns / Products::kColumns;
  static constexpr int kThreads = kColumnWarps * G::kRowWarps * 32;
  static constexpr int kTapLine = G::kDilationY * Conv::kPatchX;
  static constexpr int kPixels = G::kTileY * G::kTileX;
  static constexpr int kSlabs = ceil_div(kPixels, 16 * G::kRowWarps) * G::kRowWarps;
  // Each thread keeps to one column of the patch, and loads some of its lines at once.
  static constexpr int kLines = kThreads / Conv::kPatchX;
  static constexpr int kTurns = ceil_div(Conv::kPatchY, kLines);
  static constexpr int kAtOnce = ceil_div(kTurns, ceil_div(kTurns, G::kFetchesAhead ? 12 : 7));

  struct Memory {
    typename Products::Memory products;
    RunBits results[is_present<Pool> ? kSlabs * 16 : 1][kGroups * 4];
    PixelBits patch[Conv::kPatchY * Conv::kPatchX];
    PixelBits zeros[(G::kTapsY - 1) * kTapLine + 1];  // For the taps that pad each row of the window.
  };
  static_assert(sizeof(Memory) <= G::kSharedBytes);

 public:
  static void run(const Args& args) {
    extern __shared__ __align__(1024) char memory[];
    Stem self(args, *reinterpret_cast<Memory*>(memory));
    wait_for_inputs(args.status);
    if constexpr (G::kFetchesAhead) self.fetch_lines(blockIdx.x, 0);
    for (int tile = blockIdx.x; tile < tiles(args); tile += gridDim.x) {
#pragma unroll 1
      for (int turn = 0; turn < kTurns; turn += kAtOnce) {
        if (turn > 0 || !G::kFetchesAhead) self.fetch_lines(tile, turn);
        self.stash_lines(tile, turn);
      }
      __syncthreads();
      if (G::kFetchesAhead && tile + gridDim.x < tiles(args)) self.fetch_lines(tile + gridDim.x, 0);
      self.convolve(self.corner_of_tile(tile));
      __syncthreads();
      if constexpr (is_present<Pool>) self.pool(Window<Pool>::tile_at(args, tile));
    }
  }

 private:
  Stem(const Args& args, Memory& memory)
      : args_(args), memory_(memory), products_(G::right(args), first_group() * 32, memory.products) {
    if (threadIdx.x < G::kTapsY) memory.zeros[threadIdx.x * kTapLine] = {};
  }

  static int lane() { return threadIdx.x % 32; }
  static int first_group() { return threadIdx.x / 32 % kColumnWarps; }
  static int tiles(const Args& args) {
    if constexpr (is_present<Pool>) return Pool::tiles(args);
    return G::tiles(args);
  }

  /// Among the convolution's results.
  Pixel corner_of_tile(int tile) const {
    if constexpr (is_present<Pool>) return Window<Pool>::first_tap(args_, Window<Pool>::tile_at(args_, tile));
    return Conv::tile_at(args_, tile);
  }

  /// Rotating each pixel's runs keeps neighbouring pixels on different banks.
  RunBits& result_at(int pixel, int run) const {
    return memory_.results[pixel][kGroups % 2 == 0 ? run ^ pixel % 2 * 4 : run];
  }

  static int patch_x() { return threadIdx.x % Conv::kPatchX; }
  static int patch_y(int turn) { return threadIdx.x / Conv::kPatchX + turn * kLines; }

  void fetch_lines(int tile, int turn) {
    const Pixel corner = Conv::first_tap(args_, corner_of_tile(tile));
#pragma unroll
    for (int i = 0; i < kAtOnce; ++i) {
      const Pixel nearest = corner.moved(patch_y(turn + i), patch_x()).clamped(Conv::input_size(args_));
      lines_[i] = G::load_left(args_, nearest.image, nearest.y, nearest.x, 0);
    }
  }

  void stash_lines(int tile, int turn) const {
    const Pixel corner = Conv::first_tap(args_, corner_of_tile(tile));
    if (patch_y(0) >= kLines) return;
#pragma unroll
    for (int i = 0; i < kAtOnce; ++i) {
      const int y = patch_y(turn + i);
      const PixelBits bits = left_bits<G>(args_, lines_[i]);
      const bool inside = corner.moved(y, patch_x()).is_within(Conv::input_size(args_));
      if (y < Conv::kPatchY) memory_.patch[y * Conv::kPatchX + patch_x()] = inside ? bits : PixelBits{};
    }
  }

  /// This thread's word in one half of a step, for the window that starts at `window`.
  unsigned word_of(const PixelBits* window, int step, int half) const {
    const int word = step % kRowSteps * 8 + half * 4 + lane() % 4, tap = word / kPixelWords;
    const PixelBits* column = tap < G::kTapsX ? window + tap * G::kDilationX : memory_.zeros;
    return reinterpret_cast<const unsigned*>(column + step / kRowSteps * kTapLine)[word % kPixelWords];
  }

  /// Results outside the image repeat the nearest inside, so a pool that reaches them finds nothing new.
  void convolve(Pixel corner) const {
    const int2 size = Conv::output_size(args_);
#pragma unroll 1
    for (int turn = 0; turn < kSlabs; turn += G::kRowWarps) {
      const int first = (turn + threadIdx.x / 32 / kColumnWarps) * 16 + lane() / 4;
      const PixelBits* windows[2];
      int rows[2];
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        const unsigned item = min(first + half * 8, kPixels - 1);
        const Pixel pixel = corner.moved(item / G::kTileX, item % G::kTileX), nearest = pixel.clamped(size);
        windows[half] =
            memory_.patch + (nearest.y - corner.y) * G::kStrideY * Conv::kPatchX + (nearest.x - corner.x) * G::kStrideX;
        rows[half] = is_present<Pool>             ? nearest.row(size)
                     : first + half * 8 < kPixels ? Conv::output_row(args_, pixel)
                                                  : G::rows(args_);
      }
      typename G::Sum sums[Products::kColumns / 2];
      products_.multiply(sums, [&](int step) {
        return uint4{word_of(windows[0], step, 0), word_of(windows[1], step, 0), word_of(windows[0], step, 1),
                     word_of(windows[1], step, 1)};
      });
#pragma unroll
      for (int i = 0; i < Products::kColumns / 16; ++i) {
        const int half = i % 2, run = (first_group() + i / 2) * 4 + lane() % 4;
        const Corner at{0, rows[half], run * 8};
        RunEpilogue<G> epilogue;
        epilogue.fetch(args_, at);
        epilogue.compute(args_, at, run_of<G>(sums, i / 2, half));
        if constexpr (is_present<Pool>) {
          result_at(first + half * 8, run) = epilogue.packed(args_, at.column < G::columns(args_));
        } else {
          epilogue.store(args_, at);
        }
      }
    }
  }

  void pool(Pixel corner) const {
#pragma unroll 1
    for (unsigned item = threadIdx.x; item < Pool::kTileY * Pool::kTileX * kGroups * 4; item += kThreads) {
      const int run = item % (kGroups * 4), x = item / (kGroups * 4) % Pool::kTileX,
                y = item / (kGroups * 4) / Pool::kTileX;
      const int first = y * Pool::kStrideY * G::kTileX + x * Pool::kStrideX;
      Pack<typename G::Stored, 8> largest{result_at(first, run)};
#pragma unroll
      for (int tap = 1; tap < Window<Pool>::kTaps; ++tap)
        largest = larger(largest, {result_at(first + tap / Pool::kTapsX * G::kTileX + tap % Pool::kTapsX, run)});
      Run<Pool> results;
#pragma unroll
      for (int i = 0; i < 8; ++i) results.at[i] = largest[i];
      finish_run<Pool>(args_, {0, Window<Pool>::output_row(args_, corner.moved(y, x)), run * 8}, results);
    }
  }

  template <class T>
  static Pack<T, 8> larger(Pack<T, 8> a, Pack<T, 8> b) {
#pragma unroll
    for (int i = 0; i < sizeof(a) / 4; ++i) {
      unsigned& word = reinterpret_cast<unsigned*>(&a.bits)[i];
      if constexpr (is_same<T, Half>) asm("max.NaN.f16x2 %0, %0, %1;" : "+r"(word) : "r"(b.word(i)));
      if constexpr (is_same<T, BFloat>) asm("max.NaN.bf16x2 %0, %0, %1;" : "+r"(word) : "r"(b.word(i)));
      if constexpr (is_same<T, signed char>) word = __vmaxs4(word, b.word(i));
      if constexpr (is_same<T, unsigned char>) word = __vmaxu4(word, b.word(i));
    }
    return a;
  }

  const Args& args_;
  Memory& memory_;
  const Products products_;
  decltype(G::load_left(args_, 0, 0, 0, 0)) lines_[kAtOnce];
};

}  // namespace ingot
