// Makes the measurements for the page, and puts them into it as JSON. The folder page/ holds the rest.
#include <cmath>

#include "base/plain_text.hpp"
#include "base/progress.hpp"
#include "ingot/benchmark.hpp"
#include "ingot/deadline.hpp"
#include "inspect/json.hpp"
#include "inspect/wording.hpp"
#include "runtime/other_ranks.hpp"
#include "runtime/summary.hpp"
#include "runtime/target.hpp"

namespace ingot {
namespace inspection {
namespace {

constexpr std::string_view page_template =
#include "page.inc"
    ;
constexpr std::string_view data_marker = "{{data}}";

/// Made-up inputs may keep a loop from ever ending.
constexpr Deadline::Seconds longest_made_up_call(60);

void make_plain(Json& json) {
  if (json.is_string()) json = plain_text(json.get_ref<const std::string&>());
  if (!json.is_structured()) return;
  for (Json& item : json) make_plain(item);
}

/// Without a "<", nothing in it can end the element that holds it.
std::string embeddable(Json data) {
  make_plain(data);
  std::string text;
  for (const char letter : dumped(data))
    text += letter == '<' ? std::string_view("\\u003c") : std::string_view(&letter, 1);
  return text;
}

std::string reason_of(const Error& error) {
  const Diagnosis& found = error.diagnosis();
  return found.where.empty() ? found.cause : format("{}: {}", found.where, found.cause);
}

Json series_json(const std::vector<StepError>& errors) {
  Json series = {{"steps", Json::array()}, {"decided", Json::array()}};
  for (const auto& [error, follows_decision] : errors) {
    series["steps"].push_back(!error ? Json() : std::isinf(*error) ? Json("Infinity") : Json(*error));
    series["decided"].push_back(follows_decision);
  }
  return series;
}

class Measurements {
 public:
  Measurements(const Engine& engine, const PageOptions& options) : engine_(engine), options_(options) {
    if (options.inputs) {
      engine.context().run(*options.inputs);
      inputs_ = options.inputs;
      return;
    }
    try {
      const Arrays made_up = sample_inputs(engine, options.shapes);
      const Deadline deadline(longest_made_up_call);
      engine.context().run(made_up);
      inputs_ = made_up;
    } catch (const Error& error) {
      why_no_inputs_ = format("the model refuses made-up inputs ({}). Give real ones with --inputs", reason_of(error));
    }
  }

  Json data() const {
    Json data = {{"title", options_.title},
                 {"version", version()},
                 {"hardware", hardware_name(engine_.device())},
                 {"weight_bytes", weight_bytes(engine_.compiled().recipe.model.graph)},
                 {"made_up_inputs", !options_.inputs}};
    const Inspection found = add_profile(data);
    data["engine"] = json_of(found);
    data["shapes"] = shapes_text(found.shapes);
    data["titles"] = Json::array();
    for (const StepDetail& step : found.steps) data["titles"].push_back(title_of(step));

    const bool is_wide = engine_.precision() == Precision::fp32;
    const std::vector<Precision> lower =
        is_wide ? std::vector{Precision::fp16, Precision::bf16, Precision::int8} : std::vector{engine_.precision()};
    for (size_t i = 0; i < lower.size(); ++i) {
      report(options_.progress, "measuring errors", i, lower.size());
      data["errors"].emplace_back(errors_in(lower[i]))["precision"] = name_of(lower[i]);
    }
    return data;
  }

 private:
  Inspection add_profile(Json& data) const {
    if (!inputs_) {
      data["why_no_profile"] = why_no_inputs_;
      return inspect(engine_, options_.shapes);
    }
    try {
      report(options_.progress, "profiling", 0, 1);
      const Profile found = profile(engine_, *inputs_);
      data["profile"] = json_of(found);
      return found.inspection;
    } catch (const Error& error) {
      data["why_no_profile"] = error.diagnosis().cause;
      return inspect(engine_, shapes_of(*inputs_));
    }
  }

  Json errors_in(Precision precision) const {
    if (!inputs_) return {{"why_not", why_no_inputs_}};
    try {
      return series_json(step_errors(engine_, *inputs_, precision));
    } catch (const Error& error) {
      return {{"why_not", reason_of(error)}};
    }
  }

  const Engine& engine_;
  const PageOptions& options_;
  std::optional<Arrays> inputs_;
  std::string why_no_inputs_;
};

}  // namespace
}  // namespace inspection

std::string html_page(const Engine& engine, const PageOptions& options) {
  using namespace inspection;
  std::string page(page_template);
  return page.replace(page.find(data_marker), data_marker.size(), embeddable(Measurements(engine, options).data()));
}

}  // namespace ingot
