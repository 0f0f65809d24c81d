#include "precision/report.hpp"

#include "backend/common/narrowing.hpp"
#include "backend/common/operand_roles.hpp"
#include "flow/partition.hpp"
#include "passes/fuse.hpp"

namespace ingot::precision {
namespace {

/// Visits each product with the precision in which it multiplies. No precision applies to float64 or to wide integers.
void for_each_product(const Recipe& recipe, const std::function<void(const Node&, Precision)>& visit) {
  const CompileOptions options{.precision = recipe.precision, .wide_layers = recipe.wide_layers};
  const Graph partitioned = flow::partition(recipe.model.graph, /*has_gpu=*/false);
  for_each_node(partitioned, [&](const Node& node) {
    const auto* segment = node.op.as<flow::Segment>();
    if (!segment) return;
    Schedule schedule = make_schedule(fuse(*segment->kernels.body, {[](const Node&, size_t) { return false; }}));
    const Narrowing narrowing = narrow_buffers(schedule, options);
    for (size_t i = 0; i < schedule.steps.size(); ++i) {
      const Node* anchor = anchor_of(*schedule.steps[i].body);
      if (!anchor || !is_product(*anchor)) continue;
      const DType dtype = anchor->inputs[0].dtype();
      if (widens(*anchor)) {
        visit(*anchor, is_float(dtype) ? Precision::fp8 : Precision::int8);
      } else if (dtype == DType::f32) {
        visit(*anchor, narrowing.math[i]);
      }
    }
  });
}

}  // namespace

void count_multiply_adds(const Recipe& recipe, const Bindings& sizes, const Reasons& reasons, Accuracy& accuracy) {
  double all = 0;
  double narrow = 0;
  Sources listed;
  const auto list = [&](const std::string& source, const std::string& reason) {
    if (listed.insert(source).second) accuracy.wide_layers.push_back({source, reason});
  };
  for_each_product(recipe, [&](const Node& product, Precision math) {
    const double work = multiply_adds(product, sizes);
    all += work;
    if (math == recipe.precision || widens(product)) {
      narrow += work;
    } else if (reasons.contains(product.source)) {
      list(product.source, reasons.at(product.source));
    } else if (recipe.precision == Precision::int8 || recipe.precision == Precision::fp8) {
      list(product.source, "the model gives it no scales");
    } else {
      list(product.source, math == Precision::tf32 ? "a constant lies outside the range of fp16"
                                                   : "it computes coordinates, or along with a wide node");
    }
  });
  for (const std::string& source : recipe.wide_layers) {
    if (reasons.contains(source)) list(source, reasons.at(source));
  }
  accuracy.share = all > 0 ? narrow / all : 1;
}

}  // namespace ingot::precision
