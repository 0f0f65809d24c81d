// The input is a message that holds an index in three forms, a shard and a slice to read: see seeds.py.
#include "import/tf/format/checkpoint.hpp"

#include <protozero/pbf_writer.hpp>

#include "fuzzing.hpp"
#include "import/common/wire.hpp"

namespace ingot::fuzz {
namespace {

std::string varints(std::initializer_list<std::uint64_t> numbers) {
  std::string bytes;
  for (const std::uint64_t number : numbers) protozero::add_varint_to_buffer(&bytes, number);
  return bytes;
}

std::string word(std::uint32_t number) { return {reinterpret_cast<const char*>(&number), sizeof(number)}; }

/// No restart points, and the byte that says that the block is not compressed.
const std::string block_ending = word(0) + '\0';

std::string entry(std::string_view key, std::string_view value) {
  return varints({0, key.size(), value.size()}).append(key).append(value);
}

/// A table whose checksums hold, around one block that ends with its compression byte.
std::string table_around(const std::string& block) {
  const auto sealed = [](const std::string& bytes) { return bytes + word(tf::masked_crc32c(bytes)); };
  const std::string data = sealed(block);
  const std::string index = entry("", varints({0, block.size() - 1})) + block_ending;
  std::string footer = varints({0, 0, data.size(), index.size() - 1});
  footer.resize(40);
  return data + sealed(index) + footer + word(0x8b80fb57) + word(0xdb477524);
}

void read_tensors(std::string_view index, std::string_view slice) {
  tf::Checkpoint checkpoint(scratch_file("saved.index", index).replace_extension());
  for (const auto& [key, stored] : tf::read_sorted_table(index)) {
    for (const std::string_view part : {std::string_view(), slice}) is_accepted([&] { checkpoint.read(key, part); });
  }
}

}  // namespace

void read_input(std::string_view bytes) {
  std::map<std::uint32_t, std::string_view> parts;
  std::string entries;
  for_each_field(bytes, [&](const WireField& field) {
    parts[field.number()] = field.bytes();
    if (field.number() != 2) return;
    std::map<std::uint32_t, std::string_view> pair;
    for_each_field(field.bytes(), [&](const WireField& half) { pair[half.number()] = half.bytes(); });
    entries += entry(pair[1], pair[2]);
  });
  scratch_file("saved.data-00000-of-00001", parts[3]);
  // As it is, as a block of any bytes, and as a block of sound entries.
  for (const std::string& index :
       {std::string(parts[1]), table_around(std::string(parts[5])), table_around(entries + block_ending)}) {
    is_accepted([&] { read_tensors(index, parts[4]); });
  }
}

}  // namespace ingot::fuzz
