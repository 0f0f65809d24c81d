#include "base/file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <random>
#include <system_error>

#include "base/error.hpp"

namespace ingot {
namespace {

class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (number_ >= 0) ::close(number_);
  }
  int get() const { return number_; }

 private:
  int number_;
};

struct Unmap {
  std::size_t size;
  void operator()(void* address) const { ::munmap(address, size); }
};

Error file_error(const std::filesystem::path& path, std::string_view action, int code, std::string fix) {
  return Error({.where = format("file '{}'", path.string()),
                .cause = format("it cannot be {}: {}", action, std::generic_category().message(code)),
                .fix = std::move(fix)});
}

bool write_all(int file, std::span<const std::string_view> pieces) {
  for (std::string_view rest : pieces) {
    while (!rest.empty()) {
      const ssize_t written = ::write(file, rest.data(), rest.size());
      if (written < 0 && errno != EINTR) return false;
      if (written > 0) rest.remove_prefix(static_cast<std::size_t>(written));
    }
  }
  return true;
}

int advise(std::string_view bytes, int advice) {
  const std::size_t before = reinterpret_cast<std::uintptr_t>(bytes.data()) % ::sysconf(_SC_PAGESIZE);
  return ::madvise(const_cast<char*>(bytes.data() - before), before + bytes.size(), advice);
}

/// What a clone holds in place of a large file until it is fetched.
bool is_lfs_pointer(std::string_view bytes) {
  constexpr std::size_t longest = 1024;
  return bytes.size() < longest && bytes.starts_with("version https://git-lfs.github.com/spec/");
}

}  // namespace

MappedFile map_file(const std::filesystem::path& path) {
  const auto unreadable = [&](int code) {
    return file_error(path, "read", code, "check the path and its permissions");
  };
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status{};
  if (file.get() < 0 || ::fstat(file.get(), &status) != 0) throw unreadable(errno);
  if (!S_ISREG(status.st_mode)) throw unreadable(S_ISDIR(status.st_mode) ? EISDIR : ESPIPE);
  const auto size = static_cast<std::size_t>(status.st_size);
  if (size == 0) return {};
  void* address = ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.get(), 0);
  if (address == MAP_FAILED) throw unreadable(errno);
  MappedFile mapped{{static_cast<const char*>(address), size}, {address, Unmap{size}}};
  if (is_lfs_pointer(mapped.bytes)) {
    throw Error({.where = format("file '{}'", path.string()),
                 .cause = "it is a Git LFS pointer, not the file itself",
                 .fix = "fetch the file with `git lfs pull`"});
  }
  return mapped;
}

bool is_mapping(const std::shared_ptr<const void>& owner) { return std::get_deleter<Unmap>(owner) != nullptr; }

bool can_read(std::string_view mapped) { return advise(mapped, MADV_POPULATE_READ) == 0 || errno != EFAULT; }

void release_pages(std::string_view bytes, const std::shared_ptr<const void>& owner) {
  constexpr std::size_t least_worth_a_call = 1 << 18;
  if (bytes.size() < least_worth_a_call || !is_mapping(owner)) return;
  advise(bytes, MADV_DONTNEED);
}

void write_file(const std::filesystem::path& path, std::span<const std::string_view> pieces) {
  const auto unwritable = [&](int code) {
    return file_error(path, "written", code, "choose a folder that exists, is writable and has room");
  };
  // Renaming over a device or a pipe, such as /dev/null, would destroy it.
  if (struct stat status{}; ::stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode)) {
    const Descriptor stream(::open(path.c_str(), O_WRONLY | O_CLOEXEC));
    if (stream.get() < 0 || !write_all(stream.get(), pieces)) throw unwritable(errno);
    return;
  }
  const auto draft = path.parent_path() / format(".ingot-{:08x}.partial", std::random_device{}());
  const Descriptor file(::open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (file.get() < 0) throw unwritable(errno);
  if (!write_all(file.get(), pieces) || ::fsync(file.get()) != 0 || ::rename(draft.c_str(), path.c_str()) != 0) {
    const int code = errno;
    ::unlink(draft.c_str());
    throw unwritable(code);
  }
}

}  // namespace ingot
