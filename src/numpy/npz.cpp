#include "numpy/npz.hpp"

#include <minizip/unzip.h>
#include <minizip/zip.h>

#include <algorithm>
#include <array>
#include <fstream>

#include "base/error.hpp"
#include "base/file.hpp"
#include "numpy/npy.hpp"

namespace ingot {
namespace {

constexpr std::string_view member_suffix = ".npy";
constexpr std::size_t chunk_size = 1U << 20U;

using Archive = std::unique_ptr<void, int (*)(void*)>;

void require_sound(bool holds) {
  if (holds) return;
  throw Error({.cause = "it is damaged, or is not a NumPy .npz or .npy file",
               .fix = "write it with numpy.savez(FILE, NAME=array), giving each input's name"});
}

std::string member_name(unzFile archive) {
  unz_file_info64 member{};
  require_sound(unzGetCurrentFileInfo64(archive, &member, nullptr, 0, nullptr, 0, nullptr, 0) == UNZ_OK);
  std::string name(member.size_filename, '\0');
  require_sound(unzGetCurrentFileInfo64(archive, nullptr, name.data(), name.size(), nullptr, 0, nullptr, 0) == UNZ_OK);
  if (name.ends_with(member_suffix)) name.resize(name.size() - member_suffix.size());
  return name;
}

/// Up to `count` more bytes of the open member.
std::string member_bytes(unzFile archive, std::size_t count) {
  std::string bytes;
  for (int got = 1; got > 0 && bytes.size() < count;) {
    const std::size_t start = bytes.size();
    bytes.resize(start + std::min(chunk_size, count - start));
    got = unzReadCurrentFile(archive, &bytes[start], bytes.size() - start);
    require_sound(got >= 0);
    bytes.resize(start + got);
  }
  // Closing compares the CRC.
  if (unzeof(archive) == 1) require_sound(unzCloseCurrentFile(archive) == UNZ_OK);
  return bytes;
}

/// Visits each member's name, with the archive at that member.
void for_each_member(const std::filesystem::path& path, const std::function<void(const std::string&, unzFile)>& visit) {
  const Archive archive(unzOpen64(path.c_str()), unzClose);
  unz_global_info64 contents{};
  require_sound(archive && unzGetGlobalInfo64(archive.get(), &contents) == UNZ_OK);
  for (std::size_t i = 0; i < contents.number_entry; ++i) {
    require_sound(i == 0 || unzGoToNextFile(archive.get()) == UNZ_OK);
    visit(member_name(archive.get()), archive.get());
  }
}

Arrays read_archive(const std::filesystem::path& path) {
  Arrays arrays;
  for_each_member(path, [&](const std::string& name, unzFile archive) {
    require_sound(unzOpenCurrentFile(archive) == UNZ_OK);
    const std::string bytes = member_bytes(archive, SIZE_MAX);
    arrays.emplace(name, located(format("array '{}' in '{}'", name, path.string()), [&] { return decode_npy(bytes); }));
  });
  return arrays;
}

/// Each member gets a handle of its own, so that they can be read in step.
std::map<std::string, NpyRows> open_members(const std::filesystem::path& path) {
  std::map<std::string, NpyRows> members;
  for_each_member(path, [&](const std::string& name, unzFile archive) {
    const std::shared_ptr<void> own(unzOpen64(path.c_str()), unzClose);
    require_sound(own && unzSetOffset64(own.get(), unzGetOffset64(archive)) == UNZ_OK &&
                  unzOpenCurrentFile(own.get()) == UNZ_OK);
    members.emplace(name, NpyRows([own](std::size_t count) { return member_bytes(own.get(), count); }));
  });
  return members;
}

NpyRows open_lone_array(const std::filesystem::path& path) {
  // Mapped pages would add up in the process's resident memory.
  const auto file = std::make_shared<std::ifstream>(path, std::ios::binary);
  return NpyRows([file, size = std::filesystem::file_size(path)](std::size_t count) {
    std::string bytes(std::min<std::size_t>(count, size), '\0');
    bytes.resize(file->read(bytes.data(), std::ssize(bytes)).gcount());
    return bytes;
  });
}

/// minizip cannot open an archive with no members, which is what a model with no inputs gets.
bool is_empty_archive(std::string_view bytes) { return bytes.starts_with("PK\5\6"); }

/// Lets minizip write to memory, so that `write_file` can replace the real file in one step.
struct MemoryFile {
  std::string bytes;
  std::size_t position = 0;

  zlib_filefunc64_def functions() {
    zlib_filefunc64_def table{};
    table.opaque = this;
    table.zopen64_file = [](void* self, const void*, int) { return self; };
    table.zclose_file = table.zerror_file = [](void*, void*) { return 0; };
    table.ztell64_file = [](void* self, void*) -> ZPOS64_T { return static_cast<MemoryFile*>(self)->position; };
    table.zseek64_file = [](void* self, void*, ZPOS64_T offset, int origin) -> long {
      static_cast<MemoryFile*>(self)->position = offset;
      return origin == ZLIB_FILEFUNC_SEEK_SET ? 0 : -1;
    };
    table.zwrite_file = [](void* self, void*, const void* data, uLong size) {
      auto& file = *static_cast<MemoryFile*>(self);
      file.bytes.replace(file.position, size, static_cast<const char*>(data), size);
      file.position += size;
      return size;
    };
    return table;
  }
};

void require_written(int status) { require(status == ZIP_OK, "the archive cannot be made: zip error {}", status); }

void add_member(zipFile archive, const std::string& name, std::string_view bytes) {
  const zip_fileinfo undated{};
  constexpr uLong utf8_name_flag = 1U << 11U;
  const int needs_zip64 = bytes.size() >= UINT32_MAX ? 1 : 0;
  require_written(zipOpenNewFileInZip4_64(archive, name.c_str(), &undated, nullptr, 0, nullptr, 0, nullptr,
                                          /*method=*/0, /*level=*/0, /*raw=*/0, -MAX_WBITS, DEF_MEM_LEVEL,
                                          Z_DEFAULT_STRATEGY, nullptr, 0, 0, utf8_name_flag, needs_zip64));
  for (std::size_t at = 0; at < bytes.size(); at += chunk_size) {
    require_written(zipWriteInFileInZip(archive, &bytes[at], std::min(chunk_size, bytes.size() - at)));
  }
  require_written(zipCloseFileInZip(archive));
}

}  // namespace

Arrays read_npz(const std::filesystem::path& path, const std::string& lone_name) {
  return located(format("file '{}'", path.string()), [&]() -> Arrays {
    const MappedFile file = map_file(path);
    if (is_npy(file.bytes)) return {{lone_name, decode_npy(file.bytes)}};
    return is_empty_archive(file.bytes) ? Arrays() : read_archive(path);
  });
}

std::function<std::optional<Arrays>()> stream_npz(const std::filesystem::path& path, const std::string& lone_name) {
  const std::string where = format("file '{}'", path.string());
  std::map<std::string, NpyRows> members;
  located(where, [&] {
    if (const MappedFile file = map_file(path); is_npy(file.bytes)) {
      members.emplace(lone_name, open_lone_array(path));
    } else if (!is_empty_archive(file.bytes)) {
      members = open_members(path);
    }
  });
  const auto count = members.empty() ? std::nullopt : members.begin()->second.count();
  if (!count || std::ranges::any_of(members, [&](const auto& member) { return member.second.count() != count; }))
    return {};
  return [where, members = std::move(members), left = *count]() mutable -> std::optional<Arrays> {
    if (left-- <= 0) return std::nullopt;
    Arrays rows;
    located(where, [&] {
      for (auto& [name, member] : members) rows.emplace(name, member.next());
    });
    return rows;
  };
}

void write_npz(const std::filesystem::path& path, const Arrays& arrays) {
  MemoryFile file;
  zlib_filefunc64_def functions = file.functions();
  Archive archive(zipOpen2_64("", APPEND_STATUS_CREATE, nullptr, &functions),
                  [](void* open) { return zipClose(open, nullptr); });
  for (const auto& [name, array] : arrays) {
    add_member(archive.get(), format("{}{}", name, member_suffix), encode_npy(array));
  }
  require_written(zipClose(archive.release(), nullptr));
  write_file(path, std::array<std::string_view, 1>{file.bytes});
}

}  // namespace ingot
