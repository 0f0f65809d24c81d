#include "import/tf/format/checkpoint.hpp"

#include "import/common/stored_tensor.hpp"
#include "import/common/wire.hpp"
#include "import/tf/format/slices.hpp"
#include "import/tf/format/tensor_proto.hpp"

namespace ingot::tf {
namespace {

MappedFile map_part(const std::string& path) {
  if (std::error_code unreadable; !std::filesystem::exists(path, unreadable) && !unreadable) {
    throw Error({.cause = "it is missing, and the model's weights need it",
                 .fix = "copy the whole SavedModel folder, with everything under variables/"});
  }
  return map_file(path);
}

constexpr size_t length_checksum_size = 4;

/// The lengths of strings are stored as varints, but summed as 32-bit words.
std::uint32_t checksum_of(const Tensor& tensor, std::string_view stored) {
  if (tensor.dtype() != DType::string) return masked_crc32c(stored);
  std::vector<std::uint32_t> lengths;
  size_t rest = length_checksum_size;
  for (const std::string_view text : tensor.strings()) rest += lengths.emplace_back(text.size());
  std::string summed(Tensor::of({tensor.size()}, lengths).bytes());
  return masked_crc32c(summed.append(stored.substr(stored.size() - rest)));
}

}  // namespace

struct Checkpoint::Entry {
  int64_t type = 0;
  Ints shape;
  int64_t shard = 0;
  size_t offset = 0;
  size_t size = 0;
  std::uint32_t crc = 0;
  std::vector<Extents> slices;  ///< If there are any, each has an entry of its own that holds the elements.
};

void Checkpoint::open_index() {
  SortedTable index = read_sorted_table(map_part(prefix_ + ".index").bytes);
  // The header has the empty key.
  for_each_field(index[""], [&](const WireField& field) {
    if (field.number() == 1) shard_count_ = field.integer();
    if (field.number() == 2) require(field.integer() == 0, "it is big-endian, which Ingot does not support");
  });
  index_ = std::move(index);
}

Checkpoint::Entry Checkpoint::find(std::string_view stored_key, std::string_view key) {
  if (index_.empty()) open_index();
  const auto found = index_.find(stored_key);
  if (found == index_.end()) {
    throw Error({.cause = format("it has no tensor '{}'", key),
                 .fix = "use the variables/ folder that was saved with this saved_model.pb"});
  }
  Entry entry;
  for_each_field(found->second, [&](const WireField& field) {
    switch (field.number()) {
      case 1: entry.type = field.integer(); break;
      case 2: entry.shape = decode_shape(field.bytes()).value_or(Ints{-1}); break;
      case 3: entry.shard = field.integer(); break;
      case 4: entry.offset = field.integer(); break;
      case 5: entry.size = field.integer(); break;
      case 6: entry.crc = field.fixed32(); break;
      case 7: entry.slices.push_back(decode_extents(field.bytes())); break;
      default: break;
    }
  });
  return entry;
}

Tensor Checkpoint::read(std::string_view key, std::string_view slice) {
  return located(format("file '{}.index'", prefix_), [&] {
    const Entry entry = find(key, key);
    const Box whole = box_of(Extents(entry.shape.size()), entry.shape);
    const Box wanted = slice.empty() ? whole : box_of(parse_extents(slice), entry.shape);
    std::vector<std::pair<Box, Tensor>> parts;
    if (entry.slices.empty()) parts.emplace_back(whole, read_entry(entry, key));
    for (const Extents& extents : entry.slices) {
      const Box box = box_of(extents, entry.shape);
      if (element_count(overlap(box, wanted).sizes) == 0) continue;
      parts.emplace_back(box, read_entry(find(slice_key(key, extents), key), key));
    }
    return assembled(to_dtype(entry.type), wanted, parts);
  });
}

Tensor Checkpoint::read_entry(const Entry& entry, std::string_view key) {
  const DType dtype = to_dtype(entry.type);
  const std::string path = format("{}.data-{:05}-of-{:05}", prefix_, entry.shard, shard_count_);
  return located(format("file '{}'", path), [&] {
    if (!shards_.contains(entry.shard)) shards_[entry.shard] = map_part(path);
    const MappedFile& shard = shards_[entry.shard];
    if (entry.offset > shard.bytes.size() || entry.size > shard.bytes.size() - entry.offset) {
      throw damaged(format("it ends before the tensor '{}' does", key));
    }
    const std::string_view bytes = shard.bytes.substr(entry.offset, entry.size);
    const Tensor tensor = dtype == DType::string
                              ? decode_packed_strings(entry.shape, bytes, length_checksum_size, shard.owner)
                              : stored_tensor(dtype, entry.shape, bytes, shard.owner);
    if (checksum_of(tensor, bytes) != entry.crc) {
      throw damaged(format("the checksum of the tensor '{}' does not match", key));
    }
    return tensor;
  });
}

}  // namespace ingot::tf
