#include "import/common/wire.hpp"

#include <bit>
#include <cstring>
#include <protozero/pbf_reader.hpp>

#include "base/error.hpp"

namespace ingot {
namespace {

using Encoding = WireField::Encoding;

[[noreturn]] void refuse_damaged(std::string_view detail) {
  throw Error({.cause = format("it is truncated, damaged or in another format ({})", detail),
               .fix = "download or export the model again"});
}

template <class Work>
auto decoding(Work work) {
  try {
    return work();
  } catch (const protozero::end_of_buffer_exception&) {
    refuse_damaged("a field runs past the end");
  } catch (const protozero::exception&) {
    refuse_damaged("it is not a protobuf message");
  }
}

WireField read_field(protozero::pbf_reader& reader) {
  const std::uint32_t number = reader.tag();
  switch (reader.wire_type()) {
    case protozero::pbf_wire_type::varint: return {number, Encoding::varint, reader.get_uint64(), {}};
    case protozero::pbf_wire_type::fixed32: return {number, Encoding::fixed32, reader.get_fixed32(), {}};
    case protozero::pbf_wire_type::fixed64: return {number, Encoding::fixed64, reader.get_fixed64(), {}};
    default: break;
  }
  const protozero::data_view view = reader.get_view();
  return {number, Encoding::delimited, 0, {view.data(), view.size()}};
}

template <class T>
void append_packed(std::string_view bytes, std::vector<T>& values) {
  if (bytes.size() % sizeof(T) != 0) refuse_damaged("a list of numbers ends in the middle of one");
  if (bytes.empty()) return;
  const std::size_t old_size = values.size();
  values.resize(old_size + bytes.size() / sizeof(T));
  std::memcpy(&values[old_size], bytes.data(), bytes.size());
}

}  // namespace

void WireField::expect(Encoding encoding) const {
  if (encoding_ != encoding) refuse_damaged(format("field {} has the wrong type", number_));
}

std::int64_t WireField::integer() const {
  expect(Encoding::varint);
  return static_cast<std::int64_t>(bits_);
}

std::uint32_t WireField::fixed32() const {
  expect(Encoding::fixed32);
  return static_cast<std::uint32_t>(bits_);
}

float WireField::float32() const { return std::bit_cast<float>(fixed32()); }

double WireField::float64() const {
  expect(Encoding::fixed64);
  return std::bit_cast<double>(bits_);
}

std::string_view WireField::bytes() const {
  expect(Encoding::delimited);
  return bytes_;
}

void WireField::append_to(std::vector<std::int64_t>& values) const {
  if (encoding_ != Encoding::delimited) return values.push_back(integer());
  const char* const end = bytes_.data() + bytes_.size();
  for (const char* next = bytes_.data(); next != end;) {
    values.push_back(static_cast<std::int64_t>(decoding([&] { return protozero::decode_varint(&next, end); })));
  }
}

void WireField::append_to(std::vector<float>& values) const {
  if (encoding_ != Encoding::delimited) return values.push_back(float32());
  append_packed(bytes_, values);
}

void WireField::append_to(std::vector<double>& values) const {
  if (encoding_ != Encoding::delimited) return values.push_back(float64());
  append_packed(bytes_, values);
}

void for_each_field(std::string_view message, const std::function<void(const WireField&)>& visit) {
  protozero::pbf_reader reader(message.data(), message.size());
  while (decoding([&] { return reader.next(); })) visit(decoding([&] { return read_field(reader); }));
}

}  // namespace ingot
