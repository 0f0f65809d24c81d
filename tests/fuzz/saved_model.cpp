// The input is a message that holds the files of the folder: see seeds.py.
#include "import/common/wire.hpp"
#include "import/tf/importer.hpp"
#include "models.hpp"

void ingot::fuzz::read_input(std::string_view bytes) {
  std::map<std::uint32_t, std::string_view> files;
  for_each_field(bytes, [&](const WireField& field) { files[field.number()] = field.bytes(); });
  const std::filesystem::path folder = scratch_file("saved_model.pb", files[1]).parent_path();
  scratch_file("variables/variables.index", files[2]);
  scratch_file("variables/variables.data-00000-of-00001", files[3]);
  scratch_file("assets/words.txt", files[4]);
  simplify_and_store(import_saved_model(folder, {}));
}
