#include "precision/batches.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "numpy/npz.hpp"

namespace ingot::precision {
namespace {

namespace fs = std::filesystem;

std::deque<fs::path> numpy_files_in(const fs::path& folder) {
  std::deque<fs::path> files;
  std::error_code failure;
  for (const fs::path& file : fs::directory_iterator(folder, failure)) {
    const bool is_hidden = file.filename().string().starts_with('.');
    if (!is_hidden && (file.extension() == ".npy" || file.extension() == ".npz")) files.push_back(file);
  }
  if (files.empty()) {
    throw Error({.where = format("folder '{}'", folder.string()),
                 .cause = failure ? format("it cannot be read: {}", failure.message())
                                  : "it holds no .npy or .npz files, so there are no calibration samples",
                 .fix = "save each sample or batch there with numpy.save or numpy.savez"});
  }
  std::ranges::sort(files);
  return files;
}

}  // namespace

Batches::Batches(const Calibration& calibration)
    : were_given_(calibration.batches || !calibration.files.empty()), stream_(calibration.batches) {
  if (calibration.files.empty()) return;
  if (stream_) throw Error({.cause = "calibration was given both batches and files", .fix = "give one of them"});
  if (std::error_code ignored; fs::is_directory(calibration.files, ignored)) {
    files_ = numpy_files_in(calibration.files);
    return;
  }
  stream_ = stream_npz(calibration.files, "");
  if (stream_) {
    file_ = calibration.files;
  } else {
    files_ = {calibration.files};
  }
}

const std::optional<Batch>& Batches::peek() {
  if (!ahead_) ahead_ = read();
  return ahead_;
}

std::optional<Batch> Batches::next() { return ahead_ ? std::exchange(ahead_, std::nullopt) : read(); }

std::optional<Batch> Batches::read() {
  if (!files_.empty()) {
    Batch batch{read_npz(files_.front(), ""), files_.front()};
    files_.pop_front();
    return batch;
  }
  std::optional<Arrays> arrays = stream_ ? stream_() : std::nullopt;
  if (!arrays) {
    stream_ = nullptr;
    return std::nullopt;
  }
  for (auto& [name, array] : *arrays) array = array.to(Device::cpu());
  return Batch{std::move(*arrays), file_};
}

}  // namespace ingot::precision
