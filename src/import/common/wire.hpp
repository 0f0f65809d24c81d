// Reading protobuf messages by field number. Damage is an Error, never an assertion.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

namespace ingot {

/// One field of a message. Each accessor throws if the field is not encoded as that kind.
class WireField {
 public:
  enum class Encoding : std::uint8_t { varint, fixed32, fixed64, delimited };

  WireField(std::uint32_t number, Encoding encoding, std::uint64_t bits, std::string_view bytes)
      : number_(number), encoding_(encoding), bits_(bits), bytes_(bytes) {}

  std::uint32_t number() const { return number_; }

  /// Any varint: int32, int64, uint64, bool or enum.
  std::int64_t integer() const;
  std::uint32_t fixed32() const;
  float float32() const;
  double float64() const;
  /// A string, bytes or a nested message. It points into the message.
  std::string_view bytes() const;

  /// For a repeated field, which a writer may pack or not.
  void append_to(std::vector<std::int64_t>& values) const;
  void append_to(std::vector<float>& values) const;
  void append_to(std::vector<double>& values) const;

 private:
  void expect(Encoding encoding) const;

  std::uint32_t number_;
  Encoding encoding_;
  std::uint64_t bits_;
  std::string_view bytes_;
};

/// Calls `visit` on each field, in file order. The errors have no place: the caller knows the file.
void for_each_field(std::string_view message, const std::function<void(const WireField&)>& visit);

}  // namespace ingot
