// The folder of compiled kernels and timings. Whatever happens to it, a read gives the right value or none.
#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <thread>

#include "backend/cuda/records.hpp"
#include "base/hash.hpp"

namespace ingot::cuda {
namespace {

namespace fs = std::filesystem;

// NOLINTBEGIN(concurrency-mt-unsafe): no other thread runs between tests
class Cache : public testing::Test {
 protected:
  void SetUp() override {
    const char* before = std::getenv("XDG_CACHE_HOME");
    previous = before ? before : "";
    std::string pattern = fs::temp_directory_path() / "ingot-XXXXXX";
    ASSERT_NE(::mkdtemp(pattern.data()), nullptr);
    root = pattern;
    ::setenv("XDG_CACHE_HOME", root.c_str(), 1);
  }
  void TearDown() override {
    ::setenv("XDG_CACHE_HOME", previous.c_str(), 1);
    fs::remove_all(root);
  }

  std::string previous;
  fs::path root;
  std::string key = digest("kernel");
  std::string value = std::string(100000, 'k');
};
// NOLINTEND(concurrency-mt-unsafe)

TEST_F(Cache, DamageIsAMiss) {
  const fs::path entry = root / "ingot" / key;
  for (const std::uintmax_t size : {0, 5, 50000, 200000}) {
    write_cache(key, value);
    ASSERT_TRUE(read_cache(key) == value);
    fs::resize_file(entry, size);
    EXPECT_FALSE(read_cache(key));
  }
  write_cache(key, value);
  std::fstream(entry).seekp(1000).put('x');
  EXPECT_FALSE(read_cache(key));
}

TEST_F(Cache, AFolderThatCannotBeWrittenIsAMiss) {
  std::ofstream(root / "ingot").put('x');
  write_cache(key, value);
  EXPECT_FALSE(read_cache(key));
}

TEST_F(Cache, WritersNeverShowHalfAnEntry) {
  const auto write_and_read = [&] {
    for (int turn = 0; turn < 20; ++turn) {
      write_cache(key, value);
      EXPECT_TRUE(read_cache(key) == value);
    }
  };
  const std::jthread other(write_and_read);
  write_and_read();
}

}  // namespace
}  // namespace ingot::cuda
