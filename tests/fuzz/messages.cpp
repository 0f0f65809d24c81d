// Mutates a protobuf message one field at a time. Most changes to its raw bytes would only break the lengths.
#include <algorithm>
#include <array>
#include <map>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>
#include <random>
#include <string>
#include <vector>

extern "C" std::size_t LLVMFuzzerMutate(char* data, std::size_t size, std::size_t max_size);

namespace {

using Random = std::minstd_rand;
using protozero::pbf_wire_type;

constexpr int max_depth = 24;
constexpr std::size_t donors_per_path = 512;

struct Field {
  std::uint32_t number;
  pbf_wire_type type;
  std::string value;  ///< As it is encoded, but without a length.
};

using Fields = std::vector<Field>;

/// Empty unless `bytes` are a message.
Fields split(std::string_view bytes) {
  Fields fields;
  try {
    for (protozero::pbf_reader reader(bytes.data(), bytes.size()); reader.next();) {
      Field& field = fields.emplace_back(Field{reader.tag(), reader.wire_type(), {}});
      if (field.type == pbf_wire_type::length_delimited) {
        field.value = reader.get_string();
      } else {
        const char* start = reader.data().data();
        reader.skip();
        field.value.assign(start, reader.data().data());
      }
    }
  } catch (const protozero::exception&) {
    return {};
  }
  return fields;
}

std::string join(const Fields& fields) {
  std::string bytes;
  for (const Field& field : fields) {
    protozero::add_varint_to_buffer(&bytes, field.number << 3U | static_cast<std::uint32_t>(field.type));
    if (field.type == pbf_wire_type::length_delimited) protozero::add_varint_to_buffer(&bytes, field.value.size());
    bytes += field.value;
  }
  return bytes;
}

std::int64_t awkward_number(Random& random) {
  constexpr std::array<std::int64_t, 10> edges = {INT64_MIN, INT32_MIN, 255,       1 << 16,   1 << 24,
                                                  INT32_MAX, 1LL << 32, 1LL << 40, 1LL << 62, INT64_MAX};
  return random() % 3 == 0 ? edges[random() % edges.size()] : static_cast<std::int64_t>(random() % 24) - 4;
}

void mutate_bytes(std::string& bytes, std::size_t max_size) {
  const std::size_t size = bytes.size();
  bytes.resize(max_size);
  bytes.resize(LLVMFuzzerMutate(bytes.data(), size, max_size));
}

/// Sizes, axes and indices are often stored as the raw bytes of a tensor.
void overwrite_integer(std::string& bytes, Random& random) {
  const std::size_t width = bytes.size() % 8 == 0 && random() % 2 == 0 ? 8 : 4;
  const std::int64_t number = awkward_number(random);
  bytes.replace(random() % (bytes.size() / width) * width, width, reinterpret_cast<const char*>(&number), width);
}

void mutate_value(Field& field, Random& random) {
  const std::size_t size = field.value.size();
  if (field.type == pbf_wire_type::varint || (size <= 2 && random() % 2 == 0)) {
    field.value.clear();
    protozero::add_varint_to_buffer(&field.value, awkward_number(random));
  } else if (size >= 4 && size % 4 == 0 && random() % 2 == 0) {
    overwrite_integer(field.value, random);
  } else if (field.type == pbf_wire_type::length_delimited) {
    mutate_bytes(field.value, size + 16);
  } else {
    mutate_bytes(field.value, size);
    field.value.resize(size);
  }
}

/// A field that some message had at the same `path` of field numbers, such as another op type or attribute.
Field exchange_with_donors(const std::string& path, const Field& own, Random& random) {
  static std::map<std::string, Fields> donors;
  Fields& known = donors[path];
  (known.size() < donors_per_path ? known.emplace_back() : known[random() % known.size()]) = own;
  return known[random() % known.size()];
}

bool is_text(const std::string& bytes) {
  return std::ranges::all_of(bytes, [](char c) { return c >= ' ' && c <= '~'; });
}

/// Prefers fields with some structure to them, without always landing in the largest weight.
Fields::iterator choose(Fields& fields, Random& random) {
  std::vector<std::size_t> weights;
  for (const Field& field : fields) weights.push_back(std::clamp<std::size_t>(field.value.size(), 16, 1024));
  return fields.begin() + std::discrete_distribution<int>(weights.begin(), weights.end())(random);
}

bool mutate_message(std::string& bytes, std::string path, int depth, Random& random) {
  Fields fields = depth < max_depth && !is_text(bytes) ? split(bytes) : Fields();
  if (fields.empty()) return false;
  const auto field = choose(fields, random);
  path += std::to_string(field->number) + '.';
  const Field donor = exchange_with_donors(path, *field, random);
  const bool descends = field->type == pbf_wire_type::length_delimited && random() % 8 != 0;
  if (!descends || !mutate_message(field->value, path, depth + 1, random)) {
    switch (random() % 8) {
      case 0: fields.erase(field); break;
      case 1: fields.insert(field, Field(*field)); break;
      case 2: fields.insert(field, donor); break;
      case 3:
      case 4: *field = donor; break;
      default: mutate_value(*field, random);
    }
  }
  bytes = join(fields);
  return true;
}

}  // namespace

extern "C" std::size_t LLVMFuzzerCustomMutator(char* data, std::size_t size, std::size_t max_size, unsigned seed) {
  Random random(seed);
  std::string bytes(data, size);
  if (random() % 16 == 0 || !mutate_message(bytes, "", 0, random) || bytes.size() > max_size)
    return LLVMFuzzerMutate(data, size, max_size);
  return bytes.copy(data, max_size);
}
