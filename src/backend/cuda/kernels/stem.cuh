// A convolution over an image of at most four channels, and the max pool after it. Generated code reads each pixel of a
// patch once, in whatever layout and type the model has; the tensor cores then take their windows from shared memory.
#pragma once

#include "image_tiles.cuh"

namespace ingot {

template <class G, class Pool>
class Stem {
  using Args = typename G::Args;
  using Conv = Window<G>;
  using PixelBits = typename Pack<typename G::LeftElement, 4>::Bits;
  using RunBits = typename Pack<typename G::Stored, is_present<Pool> ? 8 : 1>::Bits;

  static constexpr int kGroups = G::kTileColumns / 32;  // A warp keeps the weights of one in registers.
  static constexpr int kThreads = kGroups * G::kRowWarps * 32;
  static constexpr int kPixelWords = sizeof(PixelBits) / 4;
  static constexpr int kRowSteps = ceil_div(G::kTapsX * kPixelWords, 8);  // A step is 32 bytes of depth.
  static constexpr int kSteps = G::kTapsY * kRowSteps;
  static constexpr int kTapLine = G::kDilationY * Conv::kPatchX;
  static constexpr int kPixels = G::kTileY * G::kTileX;
  static constexpr int kSlabs = ceil_div(kPixels, 16);

  struct Memory {
    RunBits results[is_present<Pool> ? kSlabs * 16 : 1][kGroups * 4];
    PixelBits patch[Conv::kPatchY * Conv::kPatchX];
    PixelBits zeros[(G::kTapsY - 1) * kTapLine + 1];  // For the taps that pad each row of the window.
  };
  static_assert(sizeof(Memory) <= G::kSharedBytes);

 public:
  static void run(const Args& args) {
    extern __shared__ __align__(16) char memory[];
    Stem self(args, *reinterpret_cast<Memory*>(memory));
    wait_for_inputs(args.status);
    for (int tile = blockIdx.x; tile < tiles(args); tile += gridDim.x) {
      if constexpr (is_present<Pool>) {
        const Pixel pooled = Window<Pool>::tile_at(args, tile);
        self.convolve(Window<Pool>::first_tap(args, pooled));
        self.pool(pooled);
      } else {
        self.convolve(Conv::tile_at(args, tile));
      }
    }
  }

 private:
  Stem(const Args& args, Memory& memory) : args_(args), memory_(memory) {
    if (threadIdx.x < G::kTapsY) memory.zeros[threadIdx.x * kTapLine] = {};
#pragma unroll
    for (int i = 0; i < 4 * kSteps; ++i) {
      const int column = group() * 32 + i % 4 * 8 + lane() / 4;
      const auto word = [&](int half) { return load<unsigned, 1, true>(G::right(args), (column * kSteps + i / 4) * 8 + half * 4 + lane() % 4).bits; };
 weights_[i / 4][i % 4] = {word(0), word(1)};
    }
  }

  static int lane() { return threadIdx.x % 32; }
  static int group() { return threadIdx.x / 32 % kGroups; }
  static int tiles(const Args& args) {
    if constexpr (is_present<Pool>) return Pool::tiles(args);
    return G::tiles(args);
  }

  /// Rotating each pixel's runs keeps neighbouring pixels on different banks.
  RunBits& result_at(int pixel, int run) const {
    return memory_.results[pixel][kGroups % 2 == 0 ? run ^ pixel % 2 * 4 : run];
  }

  /// Each thread keeps to one column.
  void fill_patch(Pixel corner) const {
    constexpr int kLines = kThreads / Conv::kPatchX, kTurns = ceil_div(Conv::kPatchY, kLines);
    constexpr int kAtOnce = ceil_div(kTurns, ceil_div(kTurns, kSteps > 8 ? 7 : 12));
    const int2 size = Conv::input_size(args_);
    const int x = threadIdx.x % Conv::kPatchX, line = threadIdx.x / Conv::kPatchX;
    if (line >= kLines) return;
#pragma unroll 1
    for (int first = line; first < Conv::kPatchY; first += kAtOnce * kLines) {
      decltype(G::load_left(args_, 0, 0, 0, 0)) values[kAtOnce];
#pragma unroll
      for (int i = 0; i < kAtOnce; ++i) {
        const Pixel nearest = corner.moved(first + i * kLines, x).clamped(size);
        values[i] = G::load_left(args_, nearest.image, nearest.y, nearest.x, 0);
      }
#pragma unroll
      for (int i = 0; i < kAtOnce; ++i) {
        const int y = first + i * kLines;
        const PixelBits bits = left_bits<G>(args_, values[i]);
        if (y < Conv::kPatchY)
          memory_.patch[y * Conv::kPatchX + x] = corner.moved(y, x).is_within(size) ? bits : PixelBits{};
      }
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
    fill_patch(Conv::first_tap(args_, corner));
    __syncthreads();
#pragma unroll 1
    for (int slab = threadIdx.x / 32 / kGroups; slab < kSlabs; slab += G::kRowWarps) {
      const PixelBits* windows[2];
      Corner places[2];
      RunEpilogue<G> epilogues[2];
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        const unsigned item = min(slab * 16 + half * 8 + lane() / 4, kPixels - 1);
        const Pixel pixel = corner.moved(item / G::kTileX, item % G::kTileX), nearest = pixel.clamped(size);
        windows[half] =
            memory_.patch + (nearest.y - corner.y) * G::kStrideY * Conv::kPatchX + (nearest.x - corner.x) * G::kStrideX;
        places[half] = {0, is_present<Pool> ? nearest.row(size) : Conv::output_row(args_, pixel),
                        group() * 32 + lane() % 4 * 8};
        epilogues[half].fetch(args_, places[half]);
      }
      typename G::Sum sums[16] = {};
#pragma unroll
      for (int step = 0; step < kSteps; ++step) {
        const uint4 left{word_of(windows[0], step, 0), word_of(windows[1], step, 0), word_of(windows[0], step, 1), word_of(windows[1], step, 1)};
#pragma unroll
        for (int n = 0; n < 4; ++n)
          mma<typename G::LeftElement>(sums + n * 4, left, weights_[step][n].x,
                                       weights_[step][n].y);
      }
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        epilogues[half].compute(args_, places[half], run_of<G>(sums, 0, half));
        if constexpr (is_present<Pool>) {
          result_at(slab * 16 + half * 8 + lane() / 4, group() * 4 + lane() % 4) =
              epilogues[half].packed(args_, places[half].column < G::columns(args_));
        } else {
          epilogues[half].store(args_, places[half]);
        }
      }
    }
    __syncthreads();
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
  uint2 weights_[kSteps][4];
};

}  // namespace ingot
