#include "ops/host/hashing.hpp"

#include <farmhash.h>
#include <highwayhash/sip_hash.h>

#include <cstring>

namespace ingot {
namespace {

/// MurmurHash64A, with TensorFlow's seed.
std::uint64_t murmur_hash(std::string_view bytes) {
  constexpr std::uint64_t multiplier = 0xc6a4a7935bd1e995;
  const auto mixed = [](std::uint64_t x) { return x ^ x >> 47; };
  std::uint64_t hash = 0xdecafcaffe ^ bytes.size() * multiplier;
  for (size_t at = 0; at < bytes.size(); at += 8) {
    const size_t size = std::min<size_t>(8, bytes.size() - at);
    std::uint64_t word = 0;
    std::memcpy(&word, &bytes[at], size);
    hash = (hash ^ (size == 8 ? mixed(word * multiplier) * multiplier : word)) * multiplier;
  }
  return mixed(mixed(hash) * multiplier);
}

}  // namespace

std::uint64_t fingerprint(std::string_view bytes) { return util::Fingerprint64(bytes.data(), bytes.size()); }

std::uint64_t sip_hash(const Ints& key, std::string_view bytes) {
  using Word = highwayhash::HH_U64;
  return highwayhash::SipHash({static_cast<Word>(key[0]), static_cast<Word>(key[1])}, bytes.data(), bytes.size());
}

Type HashToBucket::infer(const Inference& in) const {
  require(buckets > 0, "there must be at least one bucket");
  require(method != Method::sip || key.size() == 2, "the key must have two numbers, not {}", key.size());
  return {DType::i64, require_strings(in[0]).shape};
}

Tensor HashToBucket::evaluate(const Evaluation& in) const {
  return map_strings(in[0], [this](std::string_view text) {
    const std::uint64_t hash = method == Method::farm  ? fingerprint(text)
                               : method == Method::sip ? sip_hash(key, text)
                                                       : murmur_hash(text);
    return static_cast<int64_t>(hash % buckets);
  });
}

Type Fingerprint::infer(const Inference& in) {
  require(in[0].rank() == 2, "{} is not a matrix", in[0]);
  return {DType::u8, {in[0].shape[0], 8}};
}

Tensor Fingerprint::evaluate(const Evaluation& in) {
  const int64_t rows = in[0].shape()[0];
  const bool has_strings = in[0].dtype() == DType::string;
  // Strings stand for their own fingerprints, and one alone in its row needs no second round.
  const Tensor words = has_strings ? map_strings(in[0], fingerprint) : in[0];
  Tensor result(DType::u8, {rows, 8});
  for (int64_t row = 0; row < rows; ++row) {
    const size_t width = words.bytes().size() / rows;
    const bool is_done = has_strings && in[0].shape()[1] == 1;
    result.data<std::uint64_t>()[row] =
        is_done ? words.data<std::uint64_t>()[row] : fingerprint(words.bytes().substr(row * width, width));
  }
  return result;
}

}  // namespace ingot
