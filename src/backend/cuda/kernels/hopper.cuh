// Hopper's barriers, copy engine and clusters, one instruction to a function. Addresses are in shared memory.
#pragma once

#include "common.cuh"

namespace ingot::hopper {

struct Barrier {
  unsigned address;

  void init(int arrivals) const {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(address), "r"(arrivals));
  }
  void arrive() const { asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(address) : "memory"); }
  void arrive_in_block(int block) const {
    asm volatile(
        "{.reg .b32 a; mapa.shared::cluster.u32 a, %0, %1; mbarrier.arrive.shared::cluster.b64 _, [a];}" ::"r"(address),
        "r"(block)
        : "memory");
  }
  void arrive_expecting(int bytes) const {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(address), "r"(bytes) : "memory");
  }
  void wait(unsigned parity) const {
    asm volatile(
        "{.reg .pred p; again: mbarrier.try_wait.parity.shared::cta.b64 p, [%0], %1; @!p bra again;}" ::"r"(address),
        "r"(parity)
        : "memory");
  }
};

/// True in one thread of a converged warp. The compiler then keeps the copy engine's operands in uniform registers.
inline bool is_elected() {
  unsigned elected;
  asm volatile("{.reg .pred p; elect.sync _|p, 0xffffffff; selp.b32 %0, 1, 0, p;}" : "=r"(elected));
  return elected != 0;
}

inline void publish_barriers() { asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory"); }

/// Ordinary stores to shared memory need this, and then a barrier, before wgmma reads them.
inline void publish_to_tensor_cores() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

inline void prefetch(const TensorMap& map) { asm volatile("prefetch.tensormap [%0];" ::"l"(&map) : "memory"); }

/// Copies to the same place, and signals the same barrier, in each of the cluster's first kBlocks.
template <int kBlocks = 1>
void copy_tile(unsigned to, const TensorMap& map, Barrier done, int x, int y, int z) {
#define INGOT_COPY_TILE(form, mask)                                                               \
  asm volatile("cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes" form \
               " [%0], [%1, {%3, %4, %5}], [%2]" mask ";" ::"r"(to),                              \
               "l"(&map), "r"(done.address), "r"(x), "r"(y), "r"(z),                              \
               "h"(static_cast<unsigned short>((1 << kBlocks) - 1))                               \
               : "memory")
  if constexpr (kBlocks == 1) INGOT_COPY_TILE("", "");
  if constexpr (kBlocks > 1) INGOT_COPY_TILE(".multicast::cluster", ", %6");
}

inline void copy_tokens(unsigned to, const TensorMap& map, Barrier done, int element, int token, int head, int item) {
  asm volatile(
      "cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%3, %4, %5, %6}], "
      "[%2];" ::"r"(to),
      "l"(&map), "r"(done.address), "r"(element), "r"(token), "r"(head), "r"(item)
      : "memory");
}

/// Copies one tap of consecutive windows, the first of which has its corner at (image, y, x).
inline void copy_taps(unsigned to, const TensorMap& map, Barrier done, int channel, int x, int y, int image,
                      unsigned short tap_x, unsigned short tap_y) {
  asm volatile(
      "cp.async.bulk.tensor.4d.shared::cluster.global.im2col.mbarrier::complete_tx::bytes"
      " [%0], [%1, {%3, %4, %5, %6}], [%2], {%7, %8};" ::"r"(to),
      "l"(&map), "r"(done.address), "r"(channel), "r"(x), "r"(y), "r"(image), "h"(tap_x), "h"(tap_y)
      : "memory");
}

/// Describes, to wgmma, rows of kRowBytes as the copy engine swizzles them.
template <int kRowBytes>
unsigned long long matrix_descriptor(unsigned address) {
  constexpr unsigned long long kSwizzle = kRowBytes == 128 ? 1 : kRowBytes == 64 ? 2 : 3;
  constexpr unsigned long long kEightRows = 8 * kRowBytes / 16;
  return kSwizzle << 62 | kEightRows << 32 | 1 << 16 | (address & 0x3ffff) >> 4;
}

inline void begin_products() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
inline void commit_products() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }
template <int kStillRunning>
void wait_for_products() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(kStillRunning) : "memory");
}

inline void pin(float& sum) { asm volatile("" : "+f"(sum)::"memory"); }
inline void pin(int& sum) { asm volatile("" : "+r"(sum)::"memory"); }

// Between two warp groups.
inline void wait_for_turn(int group) { asm volatile("bar.sync %0, 256;" ::"r"(1 + group) : "memory"); }
inline void give_turn(int group) { asm volatile("bar.arrive %0, 256;" ::"r"(1 + group) : "memory"); }

inline void cluster_arrive_relaxed() { asm volatile("barrier.cluster.arrive.relaxed;" ::: "memory"); }
inline void cluster_arrive() { asm volatile("barrier.cluster.arrive.release;" ::: "memory"); }
inline void cluster_wait() { asm volatile("barrier.cluster.wait.acquire;" ::: "memory"); }

inline void store_to_block(int block, unsigned address, uint4 word) {
  asm volatile(
      "{.reg .b32 a; mapa.shared::cluster.u32 a, %0, %1; st.shared::cluster.v4.b32 [a], {%2, %3, %4, %5};}" ::"r"(
          address),
      "r"(block), "r"(word.x), "r"(word.y), "r"(word.z), "r"(word.w)
      : "memory");
}

}  // namespace ingot::hopper
