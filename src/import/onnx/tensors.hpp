#pragma once

#include <filesystem>

#include "base/file.hpp"
#include "import/onnx/schema.hpp"
#include "ir/tensor.hpp"

namespace ingot::onnx {

/// Throws, naming the type, if Ingot has none like it.
DType dtype_from_code(int64_t code);
int64_t code_of(DType dtype);

/// Decodes a model's tensors. Raw elements are borrowed from the mapped model, or from the data files beside it.
class TensorReader {
 public:
  TensorReader(std::filesystem::path model_path, MappedFile model_file);

  Tensor read(const TensorProto& proto);

 private:
  using ExternalData = std::map<Name, std::string_view>;

  Tensor read_sparse(std::string_view message);
  MappedFile external_bytes(const ExternalData& keys, int64_t natural_length);
  std::filesystem::path data_file_path(const std::filesystem::path& location) const;

  std::filesystem::path model_path_;
  MappedFile model_file_;
  std::map<Name, MappedFile> data_files_;
};

}  // namespace ingot::onnx
