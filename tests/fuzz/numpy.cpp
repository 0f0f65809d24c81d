#include "fuzzing.hpp"
#include "numpy/npy.hpp"
#include "numpy/npz.hpp"

void ingot::fuzz::read_input(std::string_view bytes) {
  // Reading past the end of a mapped file would go unnoticed.
  if (is_npy(bytes)) is_accepted([&] { encode_npy(decode_npy(bytes)); });
  const std::filesystem::path file = scratch_file("arrays", bytes);
  is_accepted([&] { read_npz(file, "x"); });
  const auto next_rows = stream_npz(file, "x");
  while (next_rows && next_rows()) {
  }
}
