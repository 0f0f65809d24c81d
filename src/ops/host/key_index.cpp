#include "ops/host/key_index.hpp"

#include <bit>

#include "ops/host/hashing.hpp"

namespace ingot {
namespace {

std::uint64_t hash_of(std::string_view key) { return fingerprint(key); }

std::uint64_t hash_of(int64_t key) {
  const auto product = static_cast<__uint128_t>(static_cast<std::uint64_t>(key)) * 0x9e3779b97f4a7c15;
  return static_cast<std::uint64_t>(product ^ product >> 64);
}

}  // namespace

template <class Visit>
void KeyIndex::probe_each(const Tensor& queries, Visit&& visit) const {
  const size_t mask = slots_.size() - 1;
  const auto probe = [&]<class Key>(const Key* keys) {
    // A large index misses the cache on most probes, so a group's slots are fetched together.
    constexpr int64_t group = 16;
    std::array<std::uint64_t, group> hashes{};
    for (int64_t start = 0; start < queries.size(); start += group) {
      const Key* wanted = queries.data<Key>() + start;
      const int64_t count = std::min(group, queries.size() - start);
      for (int64_t i = 0; i < count; ++i) __builtin_prefetch(&slots_[(hashes[i] = hash_of(wanted[i])) & mask]);
      for (int64_t i = 0; i < count; ++i) {
        const auto tag = static_cast<std::uint32_t>(hashes[i] >> 32);
        size_t at = hashes[i] & mask;
        while (slots_[at].place != absent && (slots_[at].hash_tag != tag || keys[slots_[at].place] != wanted[i])) {
          at = (at + 1) & mask;
        }
        visit(start + i, at, tag);
      }
    }
  };
  switch (keys_.dtype()) {
    case DType::string: return probe(keys_.data<std::string_view>());
    case DType::i64: return probe(keys_.data<int64_t>());
    case DType::i32: return probe(keys_.data<std::int32_t>());
    default: fail("the keys of a table are strings, int32 or int64, not {}", keys_.dtype());
  }
}

KeyIndex::KeyIndex(Tensor keys) : keys_(std::move(keys)), slots_(std::bit_ceil<size_t>(2 * keys_.size() + 1)) {
  probe_each(keys_, [this](int64_t i, size_t at, std::uint32_t tag) {
    if (slots_[at].place == absent) slots_[at] = {tag, static_cast<std::int32_t>(i)};
  });
}

Ints KeyIndex::find(const Tensor& queries) const {
  Ints places(queries.size());
  probe_each(queries, [&](int64_t i, size_t at, std::uint32_t /*tag*/) { places[i] = slots_[at].place; });
  return places;
}

}  // namespace ingot
