#include "fuzzing.hpp"

#include <unistd.h>

#include <fstream>

namespace ingot::fuzz {
namespace {

namespace fs = std::filesystem;

struct ScratchFolder {
  fs::path path = fs::temp_directory_path() / format("ingot-fuzz-{}", ::getpid());
  ~ScratchFolder() { fs::remove_all(path); }
};

}  // namespace

fs::path scratch_file(const fs::path& name, std::string_view bytes) {
  static const ScratchFolder folder;
  fs::path file = folder.path / name;
  fs::create_directories(file.parent_path());
  // Truncating a file makes some file systems flush it.
  fs::remove(file);
  std::ofstream(file, std::ios::binary) << bytes;
  return file;
}

}  // namespace ingot::fuzz

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  ingot::fuzz::is_accepted([&] { ingot::fuzz::read_input({data, size}); });
  return 0;
}
