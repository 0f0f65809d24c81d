// TfIdfVectorizer. The n-grams form a trie, which all places in the text descend together, one token at a time.
#include <algorithm>

#include "import/onnx/rows/strings.hpp"
#include "import/onnx/table.hpp"
#include "ops/expr.hpp"
#include "ops/host/key_index.hpp"
#include "ops/host/support.hpp"
#include "ops/ordering.hpp"

namespace ingot::onnx {
namespace {

/// Each distance between the tokens of an n-gram is a pass of its own.
constexpr int64_t max_skips = 64;

/// The prefixes of one length. A token is known by its first place in the pool.
struct Level {
  std::map<int64_t, int64_t> places;  ///< By key.
  Ints keys;                          ///< The shorter prefix's place * `radix` + the last token.
  Ints columns;                       ///< Where each is counted, or -1 if it is only a prefix.
};

std::vector<Level> trie_of(OnnxNode& n, const Tensor& pool, int64_t radix, const Ints& columns) {
  const Ints tokens = KeyIndex(pool).find(pool);
  Ints starts = n.attr<Ints>("ngram_counts");
  starts.push_back(pool.size());
  require(starts.front() >= 0 && std::ranges::is_sorted(starts), "ngram_counts does not rise within the pool");
  std::vector<Level> levels(starts.size() - 1);
  size_t ngram = 0;
  for (int64_t length = 1; length <= std::ssize(levels); ++length) {
    require((starts[length] - starts[length - 1]) % length == 0, "the pool does not hold whole {}-grams", length);
    for (int64_t at = starts[length - 1]; at < starts[length]; at += length) {
      int64_t place = 0;
      for (int64_t i = 0; i < length; ++i) {
        Level& level = levels[i];
        const auto [entry, is_new] = level.places.emplace(place * radix + tokens[at + i], level.keys.size());
        if (is_new) level.keys.push_back(entry->first);
        level.columns.resize(level.keys.size(), -1);
        place = entry->second;
      }
      require(ngram < columns.size(), "ngram_indexes has fewer values than the pool has n-grams");
      levels[length - 1].columns[place] = columns[ngram++];
    }
  }
  return levels;
}

Values count_ngrams(Builder& b, OnnxNode& n) {
  const Value x = n.input(0);
  require(x.rank() == 1 || x.rank() == 2, "{} is not one row of tokens, or a batch of them", x.type());
  const Value given_pool = n.constant_attr(x.dtype() == DType::string ? "pool_strings" : "pool_int64s");
  require(given_pool && given_pool.rank() == 1, "it has no pool of {} tokens", x.dtype());
  n.waive(x.dtype() == DType::string ? "pool_int64s" : "pool_strings");
  const Tensor& pool = required_constant(given_pool, "the pool");
  const auto columns = n.attr<Ints>("ngram_indexes");
  require(!columns.empty() && std::ranges::min(columns) >= 0 && std::ranges::max(columns) < max_extent - 1,
          "ngram_indexes must hold places in the output");
  const int64_t width = std::ranges::max(columns) + 1;
  const int64_t radix = pool.size() + 1;
  const std::vector<Level> levels = trie_of(n, pool, radix, columns);
  const auto shortest = n.attr<int64_t>("min_gram_length");
  const int64_t longest = std::min(n.attr<int64_t>("max_gram_length"), std::ssize(levels));
  const auto skips = n.attr<int64_t>("max_skip_count");
  require(skips >= 0 && skips <= max_skips, "max_skip_count is {}, and the limit is {}", skips, max_skips);

  const Value tokens = b.cast(place_among(b, b.with_rank(x, 2), pool), DType::i64);
  const Dim batch = tokens.shape()[0];
  const Dim length = tokens.shape()[1];
  Values hits = {b.broadcast_to(b.scalar(0, DType::i64), {batch, 0})};
  for (int64_t stride = 1; stride <= skips + 1; ++stride) {
    Expr place = size_expr(b, 0, DType::i64);
    for (int64_t i = 0; i < longest; ++i) {
      const Value padded = b.pad(tokens, {0, 0}, {0, i * stride}, b.size_value(pool.size(), DType::i64));
      const Expr key = place * size_expr(b, radix, DType::i64) + Expr(b, b.narrow(padded, 1, i * stride, length));
      place = Expr(b, place_among(b, key, vector_of(levels[i].keys))).to(DType::i64);
      Ints counted = levels[i].columns;
      counted.push_back(-1);
      if (i + 1 >= shortest && (i > 0 || stride == 1))
        hits.push_back(b.gather(b.constant(vector_of(counted)), place, 0));
    }
  }
  const Expr column(b, b.concat(hits, 1));
  const Expr cell = where(column < 0, -1, counting(b, DType::i64, batch, 1) * size_expr(b, width, DType::i64) + column);
  const Value ones = b.broadcast_to(b.scalar(1, DType::f32), cell.shape());
  Expr counts = Expr(b, segment_reduce(b, Combine::add, ones, cell, batch * width)).reshaped({batch, width});

  enum class Mode : std::uint8_t { counts, weights, both };
  const auto mode = n.choice<Mode>("mode", {{"TF", Mode::counts}, {"IDF", Mode::weights}, {"TFIDF", Mode::both}});
  if (mode == Mode::weights) counts = min(counts, 1);
  const Value weights = n.constant_attr("weights");
  if (mode != Mode::counts && weights && element_count(weights.shape()) != 0) {
    const Value even = b.broadcast_to(b.scalar(1, DType::f32), {width});
    counts = counts * Expr(b, scatter(b, Combine::replace, even, {b.constant(vector_of(columns))}, weights));
  }
  return {x.rank() == 1 ? counts.reshaped({width}) : counts};
}

constexpr auto rows = std::to_array<OnnxOp>({
    {"TfIdfVectorizer", count_ngrams},
});

}  // namespace

OnnxOps ngram_ops() { return rows; }

}  // namespace ingot::onnx
