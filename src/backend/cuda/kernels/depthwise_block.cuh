// A depthwise convolution with the pointwise one before it, after it, or both. A block takes a tile of an image through
// the channels a chunk at a time, so the wide tensors between the layers never leave the multiprocessor.
//
// The depthwise part runs on tensor cores too, as products with diagonal matrices: 8 channels by 2 taps at a time.
#pragma once

#include "image_tiles.cuh"

namespace ingot {

template <class Expand, class G, class Project>
class DepthwiseBlock {
  using Args = typename G::Args;
  using Element = typename G::Element;
  using Taps = Window<G>;

  static constexpr int kThreads = G::kWarps * 32;
  static constexpr int kChunk = G::kChunkChannels, kChunkWords = kChunk / 8, kGroups = kChunk / 32;
  static constexpr int kChunks = ceil_div(G::kChannels, kChunk);
  static constexpr int kParts = ceil_div(kChunks, G::kBlockChunks);
  static constexpr int kInputWords = ceil_div(G::kInputChannels, 16) * 2;
  static constexpr int kTapWords = ceil_div(Taps::kTaps, 8);
  // A patch's columns are sorted by their remainder of the stride, which makes the rows of each product adjacent.
  static constexpr int kPhaseX = ceil_div(Taps::kPatchX, G::kStrideX), kLine = kPhaseX * G::kStrideX;
  static constexpr int kPatchSlabs = ceil_div(Taps::kPatchY * kLine, 16);
  // A warp that projects needs every channel of its pixels.
  static constexpr int kColumnWarps = is_present<Project> ? 1 : kGroups;
  static constexpr int kWarpWords = kChunkWords / kColumnWarps;
  static constexpr int kSlabs = ceil_div(G::kTileY * G::kTileX, G::kWarps / kColumnWarps * 16);

  // Odd pitches stagger the rows over the banks.
  struct Memory {
    uint4 expanded[kPatchSlabs * 16][kChunkWords + 1];
    uint4 taps[kChunk][kTapWords];
    uint4 input[is_present<Expand> ? kPatchSlabs * 16 : 1][kInputWords + 1];
    uint4 expanding[is_present<Expand> ? kChunk : 1][kInputWords + 1];
    uint4 projecting[G::kOutputColumns][kChunkWords + 1];
  };
  static_assert(sizeof(Memory) <= G::kSharedBytes);

 public:
  static void run(const Args& args) {
    extern __shared__ __align__(16) char memory[];
    DepthwiseBlock self(args, *reinterpret_cast<Memory*>(memory));
    const int first = blockIdx.x % kParts * G::kBlockChunks, last = min(first + G::kBlockChunks, kChunks);
    self.copy_expanding(first);
    self.copy_filters(first);
    wait_for_inputs(args.status);
    if constexpr (is_present<Expand>) self.template copy_patch<G::kInputChannels>(self.memory_.input, 0);
#pragma unroll 1
    for (int chunk = first; chunk < last; ++chunk) {
      RunEpilogue<G> epilogues[kWarpWords][kSlabs * 2];
      self.fetch(epilogues, chunk);
      if constexpr (is_present<Expand>) {
        self.expand(chunk, chunk > first);
      } else {
        if (chunk > first) __syncthreads(), self.copy_filters(chunk);
        self.template copy_patch<G::kChannels>(self.memory_.expanded, chunk * kChunk);
      }
      finish_copies();
      if (chunk + 1 < last) self.copy_expanding(chunk + 1);
      self.convolve(epilogues, chunk);
    }
    if constexpr (is_present<Project>) self.finish_projection();
  }

 private:
  DepthwiseBlock(const Args& args, Memory& memory)
      : args_(args), memory_(memory), corner_(Taps::tile_at(args, blockIdx.x / kParts)) {}

  static int lane() { return threadIdx.x % 32; }
  static int warp() { return threadIdx.x / 32 % G::kWarps; }
  static int place_of(int y, int x) { return y * kLine + x % G::kStrideX * kPhaseX + x / G::kStrideX; }

  /// Places that no window reads are outside the image too.
  Pixel patch_pixel(unsigned place) const {
    const int y = place / kLine, x = place % kLine % kPhaseX * G::kStrideX + place % kLine / kPhaseX;
    return y < Taps::kPatchY && x < Taps::kPatchX ? Taps::first_tap(args_, corner_).moved(y, x) : Pixel{0, -1, 0};
  }

  template <int kChannels, int kPitch>
  void copy_patch(uint4 (*to)[kPitch], int first_channel) const {
    share_out<kThreads, kPatchSlabs * 16, kPitch - 1>([&](int place, int word) {
      const Pixel pixel = patch_pixel(place);
      const int channel = first_channel + word * 8;
      const bool inside = pixel.is_within(Taps::input_size(args_)) && channel < kChannels;
      const int position = inside ? pixel.row(Taps::input_size(args_)) * kChannels + channel : 0;
      copy_chunk(to[place][word], static_cast<const Element*>(G::input(args_)) + position, inside);
    });
  }

  /// The weights are padded to whole chunks.
  template <int kRows, int kWords, int kPitch>
  static void copy_weights(uint4 (*to)[kPitch], const void* from, int first, int row_words) {
    share_out<kThreads, kRows, kWords>([&](int row, int word) {
      copy_chunk(to[row][word], static_cast<const uint4*>(from) + first + row * row_words + word);
    });
  }

  void copy_expanding(int chunk) const {
    if constexpr (is_present<Expand>)
      copy_weights<kChunk, kInputWords>(memory_.expanding, Expand::right(args_), chunk * kChunk * kInputWords,
                                        kInputWords);
  }

  void copy_filters(int chunk) const {
    copy_weights<kChunk, kTapWords>(memory_.taps, G::right(args_), chunk * kChunk * kTapWords, kTapWords);
    if constexpr (is_present<Project>) {
      copy_weights<G::kOutputColumns, kChunkWords>(memory_.projecting, Project::right(args_), chunk * kChunkWords,
                                                   kChunks * kChunkWords);
    }
  }

  void expand(int chunk, bool needs_filters) const {
    constexpr int kSteps = kInputWords / 2, kRowWarps = G::kWarps / kGroups;
    constexpr bool kKeepsWeights = kSteps <= 4;
    const int group = warp() % kGroups, column = chunk * kChunk + group * 32 + lane() % 4 * 8;
    const auto weights_at = [&](int i) {
      return load_right_operands(memory_.expanding + group * 32 + i % 2 * 16, i / 2 * 2);
    };
    RunEpilogue<Expand> epilogue;
    epilogue.fetch(args_, {0, 0, column});  // Only what does not depend on the row is fetched ahead.
    finish_copies();
    if (needs_filters) copy_filters(chunk);
    uint4 weights[kSteps * 2];
#pragma unroll
    for (int i = 0; i < kSteps * 2 && kKeepsWeights; ++i) weights[i] = weights_at(i);
#pragma unroll
    for (int turn = 0; turn < ceil_div(kPatchSlabs, kRowWarps); ++turn) {
      const int slab = turn * kRowWarps + warp() / kGroups;
      if (slab >= kPatchSlabs) break;
      float sums[16] = {};
#pragma unroll
      for (int step = 0; step < kSteps; ++step) {
        const uint4 left = load_left_operand(memory_.input + slab * 16, step * 2);
#pragma unroll
        for (int i = step * 2; i < step * 2 + 2; ++i)
          mma_pair<Element>(sums + i % 2 * 8, left, kKeepsWeights ? weights[i] : weights_at(i));
      }
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        const int place = slab * 16 + half * 8 + lane() / 4;
        const Pixel pixel = patch_pixel(place);
        const bool inside = pixel.is_within(Taps::input_size(args_)) && column < G::kChannels;
        epilogue.compute(args_, {0, inside ? pixel.row(Taps::input_size(args_)) : 0, column},
                         run_of<Expand>(sums, 0, half));
        const uint4 bits = epilogue.packed(args_, inside);
        memory_.expanded[place][group * 4 + lane() % 4] = inside ? bits : uint4{};
      }
    }
  }

  static int first_word() { return warp() % kColumnWarps * kWarpWords; }
  static unsigned first_pixel(int slab) { return (warp() / kColumnWarps * kSlabs + slab) * 16; }

  /// The row of this thread's results in the upper (even `i`) or lower half of slab i / 2.
  int result_row(int i) const {
    const unsigned pixel = first_pixel(i / 2) + i % 2 * 8 + lane() / 4;
    if (pixel >= G::kTileY * G::kTileX) return G::rows(args_);
    return Taps::output_row(args_, corner_.moved(pixel / G::kTileX, pixel % G::kTileX));
  }
  Corner result_place(int chunk, int word, int i) const {
    return {0, result_row(i), chunk * kChunk + (first_word() + word) * 8 + lane() % 4 * 2};
  }

  using Epilogues = RunEpilogue<G>[kWarpWords][kSlabs * 2];

  void fetch(Epilogues& epilogues, int chunk) const {
#pragma unroll
    for (int i = 0; i < kWarpWords * kSlabs * 2; ++i)
      epilogues[i % kWarpWords][i / kWarpWords].fetch(args_, result_place(chunk, i % kWarpWords, i / kWarpWords));
  }

  /// The sums of 8 channels. A thread's part of a diagonal matrix is its own channel's weight, or nothing.
  void convolve_word(int word, float (&sums)[kSlabs][4]) const {
    const int channel = lane() / 4;
    const unsigned pick = channel / 2 != lane() % 4 ? 0x4444 : channel % 2 == 0 ? 0x4410 : 0x1044;
    const unsigned pick_second = pick + (channel / 2 != lane() % 4 ? 0 : channel % 2 == 0 ? 0x0022 : 0x2200);
    Pack<unsigned, 4> pairs[kTapWords];
#pragma unroll
    for (int i = 0; i < kTapWords; ++i) pairs[i].bits = memory_.taps[word * 8 + channel][i];
    const auto offset_of = [](int tap) {
      return place_of(tap / G::kTapsX * G::kDilationY, tap % G::kTapsX * G::kDilationX);
    };
#pragma unroll
    for (int tap = 0; tap < Taps::kTaps; tap += 2) {
      const unsigned pair = pairs[tap / 8].word(tap / 2 % 4);
      const int offset = lane() < 16 || tap + 1 == Taps::kTaps ? offset_of(tap) : offset_of(tap + 1);
#pragma unroll
      for (int slab = 0; slab < kSlabs; ++slab) {
        const unsigned pixel = min(first_pixel(slab) + lane() % 16, G::kTileY * G::kTileX - 1u);
        const int place = pixel / G::kTileX * G::kStrideY * kLine + pixel % G::kTileX + offset;
        mma<Element>(sums[slab], load_matrices(memory_.expanded[place][word]), __byte_perm(pair, 0, pick),
                     __byte_perm(pair, 0, pick_second));
      }
    }
  }

  void convolve(Epilogues& epilogues, int chunk) {
    if (first_pixel(0) >= G::kTileY * G::kTileX) return;
    unsigned results[kSlabs * 2][kWarpWords];
#pragma unroll
    for (int word = 0; word < kWarpWords; ++word) {
      float sums[kSlabs][4] = {};
      convolve_word(first_word() + word, sums);
#pragma unroll
      for (int i = 0; i < kSlabs * 2; ++i) {
        const Corner at = result_place(chunk, word, i);
        epilogues[word][i].compute(args_, at, run_of<G>(sums[i / 2], 0, i % 2));
        results[i][word] = epilogues[word][i].packed(args_, at.row < G::rows(args_) && at.column < G::kChannels);
        if (G::kChannels % kChunk != 0 && at.column >= G::kChannels) results[i][word] = 0;
      }
    }
    if constexpr (is_present<Project>) {
      project(results);
    } else {
#pragma unroll
      for (int i = 0; i < kSlabs * 2; ++i) {
        const Corner at{0, result_row(i), chunk * kChunk + (first_word() + lane() % 4) * 8};
        transpose_in_quad(results[i]);
        store_packed<G>(args_, at, {results[i][0], results[i][1], results[i][2], results[i][3]});
      }
    }
  }

  void project(const unsigned (&results)[kSlabs * 2][kWarpWords]) {
#pragma unroll
    for (int i = 0; i < kWarpWords / 2 * (G::kOutputColumns / 16); ++i) {
      const int word = i / (G::kOutputColumns / 16) * 2, n = i % (G::kOutputColumns / 16);
      const uint4 right = load_right_operands(memory_.projecting + n * 16, word);
#pragma unroll
      for (int slab = 0; slab < kSlabs; ++slab) {
        const unsigned *upper = results[slab * 2] + word, *lower = results[slab * 2 + 1] + word;
        mma_pair<Element>(projected_[slab] + n * 8, {upper[0], lower[0], upper[1], lower[1]}, right);
      }
    }
  }

  void finish_projection() const {
    constexpr int kRuns = G::kOutputColumns / 32;
#pragma unroll
    for (int i = 0; i < kSlabs * 2; ++i) {
      RunEpilogue<Project> epilogues[kRuns];
      const auto place = [&](int run) { return Corner{0, result_row(i), run * 32 + lane() % 4 * 8}; };
#pragma unroll
      for (int run = 0; run < kRuns; ++run) {
        epilogues[run].fetch(args_, place(run));
        epilogues[run].compute(args_, place(run), run_of<Project>(projected_[i / 2], run, i % 2));
      }
#pragma unroll
      for (int run = 0; run < kRuns; ++run) epilogues[run].store(args_, place(run));
    }
  }

  const Args& args_;
  Memory& memory_;
  const Pixel corner_;
  float projected_[kSlabs][ceil_div(G::kOutputColumns, 2)] = {};
};

}  // namespace ingot
