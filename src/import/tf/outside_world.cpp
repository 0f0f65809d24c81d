#include "import/tf/outside_world.hpp"

#include <algorithm>

#include "import/tf/format/schema.hpp"

namespace ingot::tf {

std::optional<Refusal> refusal_of(std::string_view op) {
  struct Family {
    Names words;  ///< One of them is in the name of each op.
    Refusal refusal;
  };
  static const Family families[] = {
      {{"PyFunc"}, {"calls Python", "write the Python function in TensorFlow ops, or call it outside the model"}},
      {{"ReadFile", "MatchingFiles", "Reader", "Restore", "ImmutableConst", "LoadAndRemapMatrix", "GenerateVocabRemap",
        "TFRecordDataset", "TextLineDataset", "FixedLengthRecordDataset", "CSVDataset", "SqlDataset"},
       {"reads files", "read the file yourself, and make its contents an input of the model"}},
      {{"WriteFile", "Save", "MergeV2Checkpoints", "Summary", "DatasetToTFRecord"},
       {"writes files", "make what is written an output of the model, and write it yourself"}},
      {{"Rpc", "RemoteCall", "Send", "Recv", "Collective", "Nccl", "DataService"},
       {"uses the network", "export the model for one machine, and make what it fetches an input"}},
  };
  for (const auto& [words, refusal] : families) {
    if (std::ranges::any_of(words, [&](auto word) { return op.find(word) != std::string_view::npos; })) return refusal;
  }
  return std::nullopt;
}

}  // namespace ingot::tf
