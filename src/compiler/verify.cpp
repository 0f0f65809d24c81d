#include "ingot/verify.hpp"

#include <algorithm>

#include "base/plain_text.hpp"
#include "compiler/reference.hpp"
#include "precision/comparison.hpp"
#include "precision/guard.hpp"
#include "runtime/compiled_model.hpp"
#include "runtime/target.hpp"

namespace ingot {
namespace {

using Findings = std::vector<Finding>;

/// Other kernels round in other places, so this is twice what the accuracy guard allows against fp32.
double default_tolerance(const Engine& engine) {
  constexpr double in_fp32 = 1e-3;
  double tolerance =
      engine.precision() == Precision::fp32 ? in_fp32 : 2 * precision::default_max_error(engine.precision());
  for (const TensorInfo& output : engine.outputs()) {
    if (!is_half(output.dtype)) continue;
    const Precision own = output.dtype == DType::f16 ? Precision::fp16 : Precision::bf16;
    tolerance = std::max(tolerance, 2 * precision::default_max_error(own));
  }
  return tolerance;
}

Findings describe_origin(const Engine& engine, const Origin& origin) {
  const std::string here = hardware_name(engine.device());
  return {
      {"file", format("the format and every checksum are sound; Ingot {} wrote it", origin.release)},
      {"built for", format("{}, in {}", origin.hardware, name_of(engine.precision()))},
      {"this machine", format("it runs on {}{}", here, here == origin.hardware ? "" : ", with its kernels rebuilt")}};
}

Difference difference_of(const SelfTest& found, const std::string& name, const Fingerprint& stored) {
  const auto print = found.outputs.find(name);
  if (print == found.outputs.end() || print->second.shape != stored.shape)
    return {std::numeric_limits<double>::infinity(), "it has another shape"};
  return difference(print->second.values, stored.values);
}

Finding check_self_test(const Engine& engine, const SelfTest& stored, double tolerance) {
  const SelfTest found = run_self_test(engine, stored.shapes);
  const precision::Comparison comparison(engine.compiled().recipe.model);
  Difference largest{0, "equal"};
  std::string excused;
  for (const auto& [name, print] : stored.outputs) {
    const Difference own = difference_of(found, name, print);
    if (own.size <= tolerance) {
      if (own.size > largest.size) largest = own;
    } else if (comparison.is_steady(name)) {
      return {"self-test", format("output '{}' is not as when the engine was saved: {}", name, own.text), true};
    } else {
      excused += format("; '{}' differs, but follows a decision that rounding can tip", name);
    }
  }
  return {"self-test", format("passed ({}){}", largest.text, excused)};
}

Finding self_test_finding(const Engine& engine, const std::optional<SelfTest>& stored, double tolerance) {
  if (!stored)
    return {"self-test", "none is stored, since the model is random, is huge or does not run on made-up inputs"};
  try {
    return check_self_test(engine, *stored, tolerance);
  } catch (const Error& error) {
    return {"self-test", format("{}: {}", error.diagnosis().where, error.diagnosis().cause), true};
  }
}

Findings compare(const Arrays& actual, const Arrays& expected, std::string_view against, double tolerance) {
  Findings findings;
  for (const auto& [name, wanted] : expected) {
    const auto result = actual.find(name);
    const Difference found = result == actual.end()
                                 ? Difference{std::numeric_limits<double>::infinity(), "the engine gave none"}
                                 : difference(result->second, wanted);
    findings.push_back(
        {format("output '{}'", name), format("{}, against {}", found.text, against), found.size > tolerance});
  }
  return findings;
}

Findings check_inputs(const Engine& engine, const Arrays& inputs, const Arrays& expected, double tolerance) {
  const Arrays actual = engine.context().run(inputs);
  if (!expected.empty()) return compare(actual, expected, "the expected", tolerance);
  if (is_random(engine.compiled().recipe.model.graph))
    return {{"reference", "the engine runs, but is not compared, since the model is random"}};
  Findings findings = compare(actual, reference_results(engine, inputs), "the reference", tolerance);
  if (std::ranges::none_of(findings, &Finding::failed)) return findings;
  const std::optional<Departure> departure = first_departing_layer(engine, inputs, tolerance);
  findings.push_back({"first to depart",
                      departure ? format("{}: {}", departure->source, departure->difference.text)
                                : "no layer departs when each is stored; they do only as the engine fuses them",
                      true});
  return findings;
}

Array on_host(const Array& array) {
  if (array.dtype() != DType::list) return array.to(Device::cpu());
  std::vector<Array> items;
  std::ranges::transform(array.items(), std::back_inserter(items), on_host);
  return Array::of_list(std::move(items));
}

Arrays all_on_host(Arrays arrays) {
  for (auto& entry : arrays) entry.second = on_host(entry.second);
  return arrays;
}

void check_options(const Engine& engine, const VerifyOptions& options) {
  if (options.tolerance && !(*options.tolerance >= 0)) {
    throw Error({.cause = format("the tolerance cannot be {}", *options.tolerance), .fix = "pass a number from 0 up"});
  }
  if (!options.expected.empty() && !options.inputs && !engine.inputs().empty()) {
    throw Error({.cause = "there are expected outputs but no inputs", .fix = "pass the inputs that give them"});
  }
  for (const auto& entry : options.expected) {
    if (std::ranges::count(engine.outputs(), entry.first, &TensorInfo::name) > 0) continue;
    throw Error({.where = "the expected outputs",
                 .cause = format("the model has no output named '{}'", entry.first),
                 .fix = "name them as `ingot inspect` does"});
  }
}

}  // namespace

bool Verification::passed() const { return std::ranges::none_of(findings, &Finding::failed); }

std::string Verification::text() const {
  std::string text;
  for (const Finding& finding : findings)
    text += plain_text(format("{:<7}{}: {}", finding.failed ? "FAILED" : "ok", finding.subject, finding.detail)) + '\n';
  return text + (passed() ? "The engine passed." : "The engine failed.");
}

Verification verify(const Engine& engine, const VerifyOptions& options) {
  check_options(engine, options);
  const double tolerance = options.tolerance.value_or(default_tolerance(engine));
  Findings findings;
  if (const std::optional<Origin>& origin = engine.compiled().recipe.origin) {
    findings = describe_origin(engine, *origin);
    findings.push_back(self_test_finding(engine, origin->self_test, tolerance));
  }
  if (options.inputs || !options.expected.empty()) {
    const Arrays inputs = all_on_host(options.inputs.value_or(Arrays()));
    std::ranges::move(check_inputs(engine, inputs, all_on_host(options.expected), tolerance),
                      std::back_inserter(findings));
  }
  findings.push_back({"tolerance", format("{:g}", tolerance)});
  return {std::move(findings)};
}

}  // namespace ingot
