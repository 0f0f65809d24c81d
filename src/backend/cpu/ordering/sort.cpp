// Top-k, sorting and searching.
#include <algorithm>
#include <array>
#include <numeric>

#include "backend/cpu/ordering/plans.hpp"

namespace ingot::cpu {
namespace {

using ordering::Entry;

/// Below this, comparing is quicker than counting digits.
constexpr int64_t min_radix_entries = 128;
/// How many elements are tested at once against the worst of the best so far.
constexpr int64_t block_length = 32;
/// Up to this many are quickest to keep in order all along.
constexpr int64_t most_inserted = 32;

/// Sorts by key, one byte at a time, entries that come in the order of their places. Returns the array that holds them.
template <class E>
E* radix_sort(E* entries, E* spare, int64_t count) {
  decltype(entries->key) differing = 0;
  for (const E& entry : std::span(entries, count)) differing |= entry.key ^ entries->key;
  for (unsigned shift = 0; shift < 8 * sizeof differing; shift += 8) {
    if ((differing >> shift & 255U) == 0) continue;
    std::array<unsigned, 256> starts{};
    for (const E& entry : std::span(entries, count)) ++starts[entry.key >> shift & 255U];
    std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), 0U);
    for (const E& entry : std::span(entries, count)) spare[starts[entry.key >> shift & 255U]++] = entry;
    std::swap(entries, spare);
  }
  return entries;
}

/// May be true in vain where there is a NaN.
template <class T>
bool any_beats(const T* block, T bar, auto falls_short) {
  int beats = 0;
#pragma omp simd reduction(| : beats)
  for (int64_t i = 0; i < block_length; ++i) beats |= falls_short(block[i], bar) ? 0 : 1;
  return beats != 0;
}

struct Selection {
  int64_t length;
  int64_t k;
  bool greatest;

  /// Whether so few are wanted that most elements can be passed over.
  bool filters() const { return 16 * k <= length && length >= 4 * block_length; }
  int64_t scratch_entries() const { return filters() ? 2 * (k + block_length) : 2 * length; }

  bool inserts() const { return k <= most_inserted; }

  /// Keeps the best so far in order.
  template <class T>
  void insert_best(const T* x, Entry<T>* best, auto falls_short) const {
    const auto insert = [&](int64_t at, const Entry<T>& entry) {
      for (; at > 0 && entry.key < best[at - 1].key; --at) best[at] = best[at - 1];
      best[at] = entry;
    };
    for (int64_t i = 0; i < k; ++i) insert(i, Entry<T>::of(x[i], i, greatest));
    T bar = x[best[k - 1].place];
    for (int64_t start = k; start < length; start += block_length) {
      const int64_t end = std::min(start + block_length, length);
      if (end - start == block_length && !any_beats(x + start, bar, falls_short)) continue;
      for (int64_t i = start; i < end; ++i) {
        if (falls_short(x[i], bar)) continue;
        if (const auto entry = Entry<T>::of(x[i], i, greatest); entry.key < best[k - 1].key) insert(k - 1, entry);
        bar = x[best[k - 1].place];
      }
    }
  }

  /// Collects what beats the k-th best so far, and cuts the collection back to k whenever it has doubled.
  template <class T>
  int64_t collect_contenders(const T* x, Entry<T>* entries) const {
    int64_t count = 0;
    const Entry<T>* bar = nullptr;
    for (int64_t start = 0; start < length; start += block_length) {
      const int64_t end = std::min(start + block_length, length);
      if (bar && end - start == block_length) {
        const T value = x[bar->place];
        if (!(greatest ? any_beats(x + start, value, std::less_equal())
                       : any_beats(x + start, value, std::greater_equal())))
          continue;
      }
      for (int64_t i = start; i < end; ++i) {
        entries[count] = Entry<T>::of(x[i], i, greatest);
        count += !bar || entries[count].key < bar->key ? 1 : 0;
      }
      if (count < 2 * k) continue;
      std::nth_element(entries, entries + k - 1, entries + count);
      count = k;
      bar = entries + k - 1;
    }
    return count;
  }

  template <class T>
  const Entry<T>* find_best(const T* x, Entry<T>* entries) const {
    if (inserts()) {
      greatest ? insert_best(x, entries, std::less_equal()) : insert_best(x, entries, std::greater_equal());
      return entries;
    }
    int64_t count = length;
    if (filters()) {
      count = collect_contenders(x, entries);
    } else {
      for (int64_t i = 0; i < length; ++i) entries[i] = Entry<T>::of(x[i], i, greatest);
    }
    if (!filters() && length >= min_radix_entries) return radix_sort(entries, entries + length, length);
    std::sort(entries, entries + count);
    return entries;
  }
};

}  // namespace

Launch plan(const TopK& op, const SizedOp& sized) {
  const SizedOp::Input x = sized.inputs[0];
  const Selection selection{x.shape.back(), sized.result.back(), op.greatest};
  const int64_t rows = element_count(sized.result) / selection.k;
  const Sharing sharing(rows, rows * (selection.length / 4 + 32 * selection.k));
  return for_dtype(x.dtype, [&]<class T>() -> Launch {
    const size_t part_bytes = whole_cache_lines(selection.scratch_entries() * sizeof(Entry<T>));
    return {selection.filters() ? "select" : "sort", sharing.parts() * part_bytes, [=](const Operands& operands) {
              sharing.run([&](int64_t part, int64_t first, int64_t end) {
                auto* entries = reinterpret_cast<Entry<T>*>(operands.scratch + part * part_bytes);
                for (int64_t row = first; row < end; ++row) {
                  const Entry<T>* best = selection.find_best(x.in<T>(operands) + row * selection.length, entries);
                  int* places = static_cast<int*>(operands.output) + row * selection.k;
                  for (int64_t i = 0; i < selection.k; ++i) places[i] = static_cast<int>(best[i].place);
                }
              });
            }};
  });
}

Launch plan(const SearchSorted& op, const SizedOp& sized) {
  const int64_t length = sized.inputs[0].shape.back();
  const int64_t count = element_count(sized.result);
  const Sharing sharing(count, 16 * count);
  return for_dtype(sized.inputs[0].dtype, [&]<class T>() -> Launch {
    return {"search", 0, [=](const Operands& operands) {
              const T* sorted = sized.inputs[0].in<T>(operands);
              const T* values = sized.inputs[1].in<T>(operands);
              sharing.run([&](int64_t /*part*/, int64_t first, int64_t end) {
                for (int64_t i = first; i < end; ++i) {
                  static_cast<int*>(operands.output)[i] = ordering::place_in_sorted(
                      sorted + i / sized.result.back() * length, static_cast<int>(length), values[i], op.after_equal);
                }
              });
            }};
  });
}

}  // namespace ingot::cpu
