// A graph as users see it when they widen something: a list of named layers.
#pragma once

#include <set>
#include <unordered_map>
#include <unordered_set>

#include "ir/graph.hpp"

namespace ingot::precision {

/// By Node::source.
using Sources = std::set<std::string>;
/// Why each layer is wider than was asked for, by its source.
using Reasons = std::map<std::string, std::string>;

/// Visits the graph, and then the regions of its nodes at any depth.
void for_each_graph(const Graph& graph, const std::function<void(const Graph&)>& visit);
void for_each_node(const Graph& graph, const std::function<void(const Node&)>& visit);

bool is_elementwise(const Node& node);
/// Whether each element of its result is one of its operands'.
bool is_movement(const Node& node);
/// Whether it is a convolution or product of 8-bit operands.
bool widens(const Node& node);

/// The nodes of one graph that depend on a product, or are one.
std::unordered_set<const Node*> nodes_after_products(const Graph& graph);
/// The nodes of one graph on which a node that passes `test` depends.
std::unordered_set<const Node*> nodes_before(const Graph& graph, const std::function<bool(const Node&)>& test);
/// The nodes of one graph whose results a backend will write to memory.
std::unordered_set<const Node*> stored_nodes(const Graph& graph);

/// At these sizes. A size that they lack is guessed, and the body of a loop counts once.
double multiply_adds(const Node& product, const Bindings& sizes);

/// A product, and what is computed from it before the next.
struct Layer {
  std::string source;
  Sources members = {};  ///< Its own source too.
  double multiply_adds = 0;
};

/// In running order. Products with the same source, as in an unrolled loop, are one layer.
std::vector<Layer> list_layers(const Graph& graph, const Bindings& sizes);

/// At least 1, so that it can divide.
double total_multiply_adds(std::span<const Layer> layers);

}  // namespace ingot::precision
