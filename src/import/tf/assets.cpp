#include "import/tf/assets.hpp"

#include <algorithm>

#include "import/tf/format/schema.hpp"

namespace ingot::tf {

namespace fs = std::filesystem;

MappedFile map_asset(const fs::path& folder, std::string_view path) {
  const fs::path name = fs::path(checked_name(path)).filename();
  if (folder.empty()) {
    throw Error({.cause = format("it reads the file '{}', and a frozen graph holds no files", name.string()),
                 .fix = "export a SavedModel, which keeps the file under assets/"});
  }
  const std::string where = format("file '{}'", (folder / name).string());
  std::error_code failure;
  const fs::path file = fs::canonical(folder / name, failure);
  if (failure || !fs::is_regular_file(file, failure)) {
    throw Error({.where = where,
                 .cause = "it is missing, and the model needs it",
                 .fix = "copy the whole SavedModel folder, with everything under assets/"});
  }
  const fs::path model = fs::canonical(folder.parent_path() / ".", failure);
  // In a Hugging Face cache, the model and its assets are all links into one folder of blobs.
  const bool beside_real_model = file.parent_path() == fs::canonical(model / "saved_model.pb", failure).parent_path();
  if (failure || (std::ranges::mismatch(model, file).in1 != model.end() && !beside_real_model)) {
    throw Error({.where = where,
                 .cause = "it links to a file outside the model's folder",
                 .fix = "copy the model with its links resolved, as `cp -rL` does"});
  }
  return map_file(file);
}

}  // namespace ingot::tf
