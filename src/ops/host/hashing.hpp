// Hashes that match TensorFlow's bit for bit.
#pragma once

#include "ops/host/support.hpp"

namespace ingot {

/// FarmHash's 64-bit fingerprint.
std::uint64_t fingerprint(std::string_view bytes);
/// `key` has two words.
std::uint64_t sip_hash(const Ints& key, std::string_view bytes);

/// The int64 remainder of each string's hash.
struct HashToBucket {
  static constexpr std::string_view name = "hash_to_bucket";
  static constexpr Nature nature = Nature::interpreted;
  enum class Method : std::uint8_t { murmur, farm, sip };
  static constexpr std::string_view method_names[] = {"murmur", "farm", "sip"};
  Method method = Method::farm;
  int64_t buckets = 1;
  Ints key = {};  ///< For SipHash.
  Fields fields() { return {{"method", EnumField(&method, method_names)}, {"buckets", &buckets}, {"key", &key}}; }
  Type infer(const Inference& in) const;
  Tensor evaluate(const Evaluation& in) const;
};

/// The fingerprint of each row of a matrix of any type, as uint8[rows, 8].
struct Fingerprint {
  static constexpr std::string_view name = "fingerprint";
  static constexpr Nature nature = Nature::interpreted;
  static Fields fields() { return {}; }
  static Type infer(const Inference& in);
  static Tensor evaluate(const Evaluation& in);
};

}  // namespace ingot
