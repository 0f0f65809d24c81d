#pragma once

#include "base/file.hpp"
#include "import/tf/format/sorted_table.hpp"
#include "ir/tensor.hpp"

namespace ingot::tf {

/// A tensor bundle: PREFIX.index, and the shards PREFIX.data-I-of-N. Each file is opened when it is first needed, as a
/// model without variables may have none.
class Checkpoint {
 public:
  explicit Checkpoint(std::string prefix) : prefix_(std::move(prefix)) {}

  /// Verifies the tensor's checksum, and borrows its elements from the mapped shard unless it lies in several parts.
  /// `slice` is empty, or picks a part as RestoreV2 does: "10 4 5,5:-" is the last 5 rows of [10, 4].
  Tensor read(std::string_view key, std::string_view slice);

 private:
  struct Entry;
  void open_index();
  Entry find(std::string_view stored_key, std::string_view key);
  Tensor read_entry(const Entry& entry, std::string_view key);

  std::string prefix_;
  SortedTable index_;
  int64_t shard_count_ = 0;
  std::map<int64_t, MappedFile> shards_;
};

}  // namespace ingot::tf
