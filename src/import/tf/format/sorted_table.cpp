#include "import/tf/format/sorted_table.hpp"

#include <snappy.h>

#include <array>
#include <bit>
#include <protozero/varint.hpp>

#include "import/tf/format/schema.hpp"

namespace ingot::tf {
namespace {

using std::uint32_t;
using std::uint64_t;

static_assert(std::endian::native == std::endian::little);

/// Row k holds the remainder of each byte followed by k zero bytes, so that one step takes eight bytes.
constexpr auto crc_rows = [] {
  constexpr uint32_t castagnoli = 0x82f63b78;
  std::array<std::array<uint32_t, 256>, 8> rows{};
  for (uint32_t byte = 0; byte < 256; ++byte) {
    uint32_t remainder = byte;
    for (auto& row : rows) {
      for (int bit = 0; bit < 8; ++bit) remainder = (remainder >> 1U) ^ ((remainder & 1U) * castagnoli);
      row[byte] = remainder;
    }
  }
  return rows;
}();

std::string_view take(std::string_view& bytes, uint64_t count) {
  if (count > bytes.size()) throw damaged("an entry runs past the end");
  const std::string_view front = bytes.substr(0, count);
  bytes.remove_prefix(count);
  return front;
}

template <class Word>
Word take_word(std::string_view& bytes) {
  std::array<char, sizeof(Word)> word{};
  take(bytes, word.size()).copy(word.data(), word.size());
  return std::bit_cast<Word>(word);
}

uint64_t take_varint(std::string_view& bytes) {
  const char* next = bytes.data();
  try {
    const uint64_t value = protozero::decode_varint(&next, bytes.data() + bytes.size());
    bytes.remove_prefix(next - bytes.data());
    return value;
  } catch (const protozero::exception&) {
    throw damaged("a number runs past the end");
  }
}

/// Splits off the last `count` bytes.
std::string_view take_back(std::string_view& bytes, uint64_t count) {
  std::string_view back = bytes;
  bytes = take(back, back.size() - count);
  return back;
}

/// `handle` starts with the block's offset and size. A compression byte and a checksum follow the block.
SortedTable read_block(std::string_view file, std::string_view handle) {
  take(file, take_varint(handle));
  const std::string_view start = file;
  std::string_view block = take(file, take_varint(handle));
  const auto compression = take_word<std::uint8_t>(file);
  if (take_word<uint32_t>(file) != masked_crc32c(start.substr(0, block.size() + 1))) {
    throw damaged("a checksum does not match");
  }
  // TensorFlow 1 compressed the blocks that Snappy could shorten.
  std::string expanded;
  if (compression != 0) {
    if (compression != 1 || !snappy::IsValidCompressedBuffer(block.data(), block.size())) {
      throw damaged("a block cannot be decompressed");
    }
    snappy::Uncompress(block.data(), block.size(), &expanded);
    block = expanded;
  }
  std::string_view restart_count = take_back(block, sizeof(uint32_t));
  take_back(block, uint64_t{take_word<uint32_t>(restart_count)} * sizeof(uint32_t));

  SortedTable entries;
  for (std::string key; !block.empty();) {
    const uint64_t shared = take_varint(block);
    const uint64_t own = take_varint(block);
    const uint64_t value_size = take_varint(block);
    if (shared > key.size()) throw damaged("a key shares more than the one before it has");
    key.resize(shared);
    key += take(block, own);
    entries[key] = take(block, value_size);
  }
  return entries;
}

}  // namespace

uint32_t masked_crc32c(std::string_view bytes) {
  uint32_t crc = ~0U;
  while (bytes.size() >= sizeof(uint64_t)) {
    const uint64_t word = take_word<uint64_t>(bytes) ^ crc;
    crc = 0;
#pragma GCC unroll 8
    for (size_t i = 0; i < 8; ++i) crc ^= crc_rows[7 - i][(word >> (8 * i)) & 0xffU];
  }
  for (const unsigned char byte : bytes) crc = (crc >> 8U) ^ crc_rows[0][(crc ^ byte) & 0xffU];
  constexpr uint32_t mask_offset = 0xa282ead8;
  return std::rotr(~crc, 15) + mask_offset;
}

SortedTable read_sorted_table(std::string_view file) {
  constexpr size_t footer_size = 48;
  constexpr uint64_t signature = 0xdb4775248b80fb57;
  std::string_view footer = take_back(file, footer_size);
  std::string_view ending = take_back(footer, sizeof(signature));
  if (take_word<uint64_t>(ending) != signature) throw damaged("it does not end as a checkpoint index does");
  // The first handle is for filters, which only speed up look-ups.
  take_varint(footer);
  take_varint(footer);

  SortedTable table;
  for (const auto& [last_key, handle] : read_block(file, footer)) table.merge(read_block(file, handle));
  return table;
}

}  // namespace ingot::tf
