#include "backend/cpu/limits.hpp"

#include <chrono>
#include <cstring>

#include "backend/cpu/jit/assembler.hpp"
#include "backend/cpu/memory.hpp"
#include "backend/cpu/products/winograd_transforms.hpp"
#include "backend/cpu/threads.hpp"

namespace ingot::cpu {
namespace {

constexpr size_t smallest_share = size_t{16} << 10U;
constexpr size_t largest_memory = size_t{256} << 20U;

class LimitAssembler : public Assembler {
 public:
  /// Enough that none waits for its previous product.
  static constexpr int sums = 12;
  static constexpr int vectors_in_a_turn = 8;

  /// A function of the number of turns, each of which adds a vector of products to every sum.
  Code write_products(DType factors) {
    for (int i = 0; i < sums + 4; ++i) clear(vector(i));
    Xbyak::Label next = L();
    for (int i = 0; i < sums; ++i) multiply(factors, vector(i), vector(sums), vector(sums + 1));
    dec(rdi);
    jnz(next);
    return finish();
  }

  /// A function of a source, a target, the bytes of each, and the number of passes over them.
  Code write_passes(bool copies) {
    Xbyak::Label next_pass = L();
    xor_(eax, eax);
    Xbyak::Label next = L();
    for (int i = 0; i < vectors_in_a_turn; ++i) {
      vmovaps(vector(i), ptr[rdi + rax + i * vector_bytes]);
      if (copies) vmovaps(ptr[rsi + rax + i * vector_bytes], vector(i));
    }
    add(rax, vectors_in_a_turn * vector_bytes);
    cmp(rax, rdx);
    jb(next);
    dec(rcx);
    jnz(next_pass);
    return finish();
  }

 private:
  void multiply(DType factors, const Vector& sum, const Vector& left, const Vector& right) {
    switch (factors) {
      case DType::f64: return vfmadd231pd(sum, left, right);
      case DType::bf16: return vdpbf16ps(sum, left, right);
      case DType::i8: return vpdpbusd(sum, left, right, wide ? Xbyak::EvexEncoding : Xbyak::VexEncoding);
      case DType::i16: vpmaddwd(vector(sums + 2), left, right); return vpaddd(sum, sum, vector(sums + 2));
      default: return vfmadd231ps(sum, left, right);
    }
  }
};

/// How often in a second all threads together can do `work(thread, 1)`. Trials are short and the best one counts, so
/// that other processes matter little.
template <class Work>
double best_rate(const Work& work, double seconds) {
  constexpr double trial_seconds = 2e-4;
  constexpr int least_trials = 3;
  size_t times = 1;
  double best = 0;
  for (int trials = 0; trials < least_trials || seconds > 0; ++trials) {
    const auto start = std::chrono::steady_clock::now();
    any_thread([&](int thread, int /*threads*/) { return work(thread, times), false; });
    const double elapsed = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    best = std::max(best, static_cast<double>(times) / elapsed);
    seconds -= elapsed;
    if (elapsed < trial_seconds) times *= 2;
  }
  return best;
}

double peak_of(DType factors, int threads) {
  const Code products = LimitAssembler().write_products(factors);
  const size_t in_a_vector = processor().lanes() * sizeof(float) / size_of(factors);
  const double turns = best_rate([&](int /*thread*/, size_t times) { products.call<void>(times); }, 0.03);
  return 2 * turns * LimitAssembler::sums * static_cast<double>(in_a_vector) * threads;
}

}  // namespace

std::map<std::string, double> measure_peaks(int threads) {
  if (!processor().runs_generated_code()) return {};
  const ThreadCountScope scope(threads);
  std::map<std::string, double> peaks = {{"fp32", peak_of(DType::f32, threads)},
                                         {"fp64", peak_of(DType::f64, threads)},
                                         {"int8", peak_of(processor().has_vnni ? DType::i8 : DType::i16, threads)}};
  if (processor().has_bf16) peaks["bf16"] = peak_of(DType::bf16, threads);
  return peaks;
}

std::map<size_t, double> measure_bandwidths(int threads) {
  if (!processor().runs_generated_code()) return {};
  const ThreadCountScope scope(threads);
  const size_t largest_share = std::bit_ceil(std::max(largest_memory / threads, smallest_share));
  const Memory memory = allocate(largest_share * threads);
  const auto own = [&](int thread) { return memory.get() + thread * largest_share; };
  // Pages that were never written would all be one page of zeros.
  any_thread([&](int thread, int /*threads*/) { return std::memset(own(thread), 1, largest_share), false; });

  const Code read = LimitAssembler().write_passes(false);
  const Code copy = LimitAssembler().write_passes(true);
  std::map<size_t, double> bandwidths;
  for (size_t share = smallest_share; share <= largest_share; share *= 2) {
    const auto passes = [&](const Code& code, size_t bytes) {
      return best_rate(
          [&](int thread, size_t times) { code.call<void>(own(thread), own(thread) + bytes, bytes, times); }, 0.005);
    };
    bandwidths[share * threads] =
        std::max(passes(read, share), passes(copy, share / 2)) * static_cast<double>(share * threads);
  }
  // Less memory is never slower, so a dip is another process's doing.
  double best = 0;
  for (auto next = bandwidths.rbegin(); next != bandwidths.rend(); ++next)
    best = next->second = std::max(best, next->second);
  return bandwidths;
}

std::optional<double> product_peak(const std::map<std::string, double>& peaks, std::string_view precision,
                                   std::string_view tactic) {
  if (peaks.empty() || tactic.find("amx") != std::string_view::npos) return std::nullopt;
  const auto own = peaks.find(std::string(precision == "fp8" ? "bf16" : precision));
  const double peak = own != peaks.end() ? own->second : peaks.at("fp32");
  constexpr double winograd_saving = 9.0 * winograd::tile_side * winograd::tile_side / winograd::planes;
  return tactic.starts_with("winograd") ? peak * winograd_saving : peak;
}

}  // namespace ingot::cpu
