#include "import/tf/datum.hpp"

#include "import/common/import.hpp"

namespace ingot::tf {
namespace {

std::vector<size_t> failure_ids(const Data& data) {
  std::vector<size_t> ids;
  for (const Datum& datum : data) {
    if (const auto* failed = std::get_if<Failed>(&datum)) ids.push_back(failed->id);
  }
  return ids;
}

}  // namespace

Failed Failures::add(Record record) {
  records_.push_back(std::move(record));
  return {records_.size() - 1};
}

Failed Failures::error(Error error) { return add({.error = std::move(error)}); }

Failed Failures::unsupported(std::string what, std::string_view node_name, const Data& causes, std::string_view fix) {
  return add({.causes = failure_ids(causes), .unsupported = std::move(what), .node_name = node_name, .fix = fix});
}

std::optional<Failed> Failures::join(const Data& data) {
  std::vector<size_t> ids = failure_ids(data);
  if (ids.empty()) return std::nullopt;
  return add({.causes = std::move(ids)});
}

void Failures::throw_if_any(const Data& needed) const {
  std::vector<bool> matters(records_.size());
  for (const size_t id : failure_ids(needed)) matters[id] = true;
  // A cause is always older than its effect.
  for (size_t id = records_.size(); id-- > 0;) {
    if (!matters[id]) continue;
    for (const size_t cause : records_[id].causes) matters[cause] = true;
  }
  UnsupportedOps unsupported;
  std::set<std::pair<std::string_view, std::string_view>> listed;  // A loop's nodes are translated several times.
  std::set<std::string_view> fixes;
  std::optional<Error> earliest;
  for (size_t id = 0; id < records_.size(); ++id) {
    if (!matters[id]) continue;
    const Record& record = records_[id];
    if (!record.unsupported.empty() && listed.emplace(record.unsupported, record.node_name).second) {
      unsupported.add(record.unsupported, std::string(record.node_name));
    }
    if (!record.fix.empty()) fixes.insert(record.fix);
    if (!earliest) earliest = record.error;
  }
  unsupported.throw_if_any("TensorFlow", fixes);
  if (earliest) throw Error(*earliest);
}

}  // namespace ingot::tf
