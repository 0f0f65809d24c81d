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

  /// Verifies the tensor's checksum, and borrows its elements from the mapped shard.
  Tensor read(std::string_view key);

 private:
  struct Entry;
  void open_index();
  Entry find(std::string_view key);

  std::string prefix_;
  MappedFile index_file_;
  SortedTable index_;
  int64_t shard_count_ = 0;
  std::map<int64_t, MappedFile> shards_;
};

}  // namespace ingot::tf
