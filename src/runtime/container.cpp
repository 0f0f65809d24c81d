#include "runtime/container.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <fstream>

#include "base/error.hpp"
#include "base/hash.hpp"
#include "base/pages.hpp"
#include "ingot/engine.hpp"

namespace ingot {
namespace {

static_assert(std::endian::native == std::endian::little, "numbers are stored as they lie in memory");

// The first byte and the line ending expose a transfer in text mode.
constexpr std::string_view magic = "\x89INGOT\r\n";
constexpr std::uint32_t format_version = 1;
constexpr std::size_t alignment = 64;

struct Header {
  std::uint32_t version;
  std::uint32_t section_count;
  std::uint64_t file_size;
  std::uint64_t table_checksum;
};

struct TableEntry {
  std::uint64_t offset;
  std::uint64_t size;
  std::uint64_t checksum;
};

constexpr std::size_t table_offset = magic.size() + sizeof(Header);

template <class T>
std::string_view bytes_of(const T* items, std::size_t count) {
  return {reinterpret_cast<const char*>(items), count * sizeof(T)};
}

/// Such as "ptrt" or "ftrt", by the release.
bool is_tensorrt_plan(std::string_view file) { return file.size() >= 4 && file.substr(1, 3) == "trt"; }

/// ONNX files and saved_model.pb start with a small version number, and a GraphDef with the name of its first node.
bool is_model(std::string_view file) {
  constexpr std::string_view message_fields = "\x12\x1a\x22\x28\x32\x3a";
  if (file.size() < 4) return false;
  if (file[0] == '\x08') return message_fields.find(file[2]) != std::string_view::npos;
  return file[0] == '\n' && file.substr(2, 4).find('\n') != std::string_view::npos;
}

bool has_most_of_magic(std::string_view file) {
  std::size_t same = 0;
  for (std::size_t i = 0; i < std::min(file.size(), magic.size()); ++i) same += file[i] == magic[i] ? 1 : 0;
  return same > magic.size() / 2;
}

void require_magic(std::string_view file) {
  if (file.empty()) {
    throw Error({.cause = "it is empty", .fix = "copy the file again, or build it again from the model"});
  }
  if (magic.starts_with(file.substr(0, magic.size()))) return;
  if (has_most_of_magic(file)) refuse_damaged("its first bytes are changed, as by a transfer in text mode");
  if (is_tensorrt_plan(file)) {
    throw Error({.cause = "it is one of TensorRT's own plan files, which only TensorRT can read",
                 .fix = "rebuild it from the model, as with `ingot trtexec --onnx=MODEL --saveEngine=FILE`"});
  }
  refuse_foreign(is_model(file) ? "it is a model" : "it does not start as one");
}

[[noreturn]] void refuse_truncated(std::string_view detail) {
  throw Error({.cause = format("the engine is truncated: it is cut short, {}", detail),
               .fix = "copy or download the file again, onto a disk that has room"});
}

Header read_header(std::string_view file) {
  require_magic(file);
  if (file.size() < table_offset) refuse_truncated("inside its header");
  Header header{};
  std::memcpy(&header, file.data() + magic.size(), sizeof(header));
  if (header.version == 0) refuse_damaged("its format version is 0");
  if (header.version > format_version) {
    throw Error({.cause = format("it is from a newer Ingot: it has format version {}, and Ingot {} reads up to {}",
                                 header.version, version(), format_version),
                 .fix = "upgrade Ingot, or build the engine again from the model"});
  }
  if (file.size() < header.file_size) refuse_truncated(format("with {} bytes of {}", file.size(), header.file_size));
  if (file.size() > header.file_size)
    refuse_damaged(format("it is too long, with {} bytes instead of {}", file.size(), header.file_size));
  return header;
}

}  // namespace

void refuse_foreign(std::string_view symptom) {
  throw Error({.cause = format("it is not an Ingot engine: {}", symptom),
               .fix = "make an engine from the model with `ingot build` or ingot.build(), and load that"});
}

void refuse_damaged(std::string_view symptom) {
  throw Error({.cause = format("the engine is damaged: {}", symptom),
               .fix = "copy the file again, or build it again from the model"});
}

bool is_engine_file(const std::filesystem::path& path) {
  if (std::error_code ignored; !std::filesystem::is_regular_file(path, ignored)) return false;
  std::string start(magic.size(), '\0');
  std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  return start == magic;
}

MappedFile aligned_copy(std::string_view file) {
  static constexpr std::align_val_t boundary{alignment};
  const std::shared_ptr<void> memory(::operator new(file.size(), boundary),
                                     [](void* address) { ::operator delete(address, boundary); });
  prepare_pages(memory.get(), file.size());
  std::ranges::copy(file, static_cast<char*>(memory.get()));
  return {{static_cast<const char*>(memory.get()), file.size()}, memory};
}

void write_sections(const Sink& sink, std::span<const std::string_view> sections) {
  static constexpr std::array<char, alignment> zeros{};
  Header header{};
  std::vector<TableEntry> table(sections.size());
  const std::string_view table_bytes = bytes_of(table.data(), table.size());
  std::vector<std::string_view> pieces = {magic, bytes_of(&header, 1), table_bytes};
  std::size_t end = table_offset + table_bytes.size();
  for (std::size_t i = 0; i < sections.size(); ++i) {
    const std::size_t padding = (alignment - end % alignment) % alignment;
    table[i] = {end + padding, sections[i].size(), checksum(sections[i])};
    pieces.insert(pieces.end(), {{zeros.data(), padding}, sections[i]});
    end += padding + sections[i].size();
  }
  header = {format_version, static_cast<std::uint32_t>(sections.size()), end, checksum(table_bytes)};
  sink(pieces);
}

SourceFile::SourceFile(const std::filesystem::path& path, MappedFile file)
    : where_(format("file '{}'", path.string())),
      file_(std::move(file)),
      header_(file_.bytes.substr(0, table_offset)) {}

/// Whoever overwrites a file cuts it short, or starts at its header.
bool SourceFile::looks_unchanged() const {
  return can_read(file_.bytes.substr(file_.bytes.size() - 1)) && file_.bytes.starts_with(header_);
}

void SourceFile::finish_loading() const {
  if (!is_mapping(file_.owner)) return;
  if (!looks_unchanged())
    throw Error({.where = where_, .cause = "it was overwritten while it was being loaded", .fix = "load it again"});
  release_pages(file_.bytes, file_.owner);
}

void SourceFile::require_unchanged() const {
  if (!is_mapping(file_.owner)) return;
  if (!looks_unchanged()) {
    throw Error({.where = where_,
                 .cause = "it was overwritten after it was loaded. The engine still runs, but this needs the file",
                 .fix = "load the file again, and replace engine files by renaming, as `mv` and Ingot do"});
  }
  located(where_, [&] { read_sections(file_.bytes); });
}

std::vector<std::string_view> read_sections(std::string_view file) {
  const Header header = read_header(file);
  const std::size_t table_size = header.section_count * sizeof(TableEntry);
  const std::string_view table = file.substr(table_offset, table_size);
  if (table.size() != table_size || checksum(table) != header.table_checksum) {
    refuse_damaged("its table of sections fails its checksum");
  }
  std::vector<std::string_view> sections;
  std::size_t end = table_offset + table_size;
  for (std::size_t i = 0; i < header.section_count; ++i) {
    TableEntry entry{};
    std::memcpy(&entry, table.data() + i * sizeof(entry), sizeof(entry));
    if (entry.offset < end || entry.offset > file.size() || entry.size > file.size() - entry.offset) {
      refuse_damaged(format("section {} is out of place", i));
    }
    if (file.substr(end, entry.offset - end).find_first_not_of('\0') != std::string_view::npos)
      refuse_damaged(format("the padding before section {} is not zeros", i));
    end = entry.offset + entry.size;
    sections.push_back(file.substr(entry.offset, entry.size));
    if (checksum(sections.back()) != entry.checksum) refuse_damaged(format("section {} fails its checksum", i));
  }
  return sections;
}

}  // namespace ingot
