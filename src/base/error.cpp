#include "base/error.hpp"

namespace ingot {
namespace {

std::string render(const Diagnosis& d) {
  std::string text = d.where.empty() ? d.cause : format("{}\n  cause: {}", d.where, d.cause);
  if (!d.fix.empty()) text += format("\n  fix:   {}", d.fix);
  return text;
}

}  // namespace

Error::Error(Diagnosis diagnosis) : std::runtime_error(render(diagnosis)), diagnosis_(std::move(diagnosis)) {}

Error Error::at(std::string where) const {
  if (!diagnosis_.where.empty()) return *this;
  return Error({.where = std::move(where), .cause = diagnosis_.cause, .fix = diagnosis_.fix});
}

}  // namespace ingot
