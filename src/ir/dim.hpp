#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/error.hpp"

namespace ingot {

using std::int64_t;
using std::size_t;

/// The largest size of one axis.
constexpr int64_t max_extent = std::numeric_limits<std::int32_t>::max();

/// A closed range. The limits of int64 stand for "unbounded".
struct Bounds {
  int64_t low = 0;
  int64_t high = max_extent;
};

/// The values of symbols, by name.
using Bindings = std::map<std::string, int64_t, std::less<>>;

struct Atom;
using AtomPtr = std::shared_ptr<const Atom>;

/// coefficient * factors[0] * factors[1] * ..., with the factors sorted by their text.
struct Term {
  int64_t coefficient;
  std::vector<AtomPtr> factors;
};

/// An integer expression over symbols: a size, or an index into a tensor.
///
/// It is a polynomial over atoms, kept in one canonical form, so `==` means "provably equal" and `!=` only means "not
/// provably equal". Division floors. A quotient by zero has some value and never traps.
class Dim {
 public:
  Dim(int64_t value = 0) : offset_(value) {}  // NOLINT(google-explicit-constructor): a constant is a Dim
  explicit Dim(AtomPtr atom);
  Dim(int64_t offset, std::vector<Term> terms);

  /// Symbols with the same name are the same symbol. The name is an identifier for a size of the model's inputs, and
  /// starts with `$` for a size that the data decides.
  static Dim symbol(std::string name, Bounds bounds = {});

  bool is_constant() const { return !terms_; }
  std::optional<int64_t> constant() const { return terms_ ? std::nullopt : std::optional(offset_); }
  /// The constant; throws if there is none.
  int64_t value() const;

  int64_t offset() const { return offset_; }
  const std::vector<Term>& terms() const;
  /// The atom that this is, if it is exactly one.
  const Atom* atom() const;

  Bounds bounds() const;
  int64_t evaluate(const Bindings& bindings) const;
  /// Replaces each symbol for which `replacement` gives a value, and simplifies.
  Dim substitute(const std::function<std::optional<Dim>(const Atom&)>& replacement) const;
  Dim substitute(const Dim& symbol, const Dim& replacement) const;
  /// Replaces the symbols that are bound, and keeps the rest.
  Dim bind(const Bindings& bindings) const;

  void for_each_symbol(const std::function<void(const Atom&)>& visit) const;
  bool depends_on(const Dim& symbol) const;
  /// `s` such that this is `rest + s * symbol`, where neither `rest` nor `s` depends on `symbol`.
  std::optional<Dim> stride_of(const Dim& symbol) const;
  /// Whether this is provably a multiple of `factor`.
  bool divisible_by(int64_t factor) const;

  /// Such as "2*batch + floordiv(h + 1, 2) - 1".
  std::string text() const;

  friend bool operator==(const Dim& a, const Dim& b);

 private:
  int64_t offset_ = 0;
  std::shared_ptr<const std::vector<Term>> terms_;
};

/// What a polynomial cannot break down further.
struct Atom {
  enum class Kind : std::uint8_t { symbol, floordiv, min, max, broadcast };
  Kind kind;
  std::string text;  ///< Identifies the atom. For a symbol, its name.
  Bounds bounds;
  Dim left = {};
  Dim right = {};
};

Dim operator+(const Dim& a, const Dim& b);
Dim operator-(const Dim& a, const Dim& b);
Dim operator-(const Dim& a);
Dim operator*(const Dim& a, const Dim& b);
Dim operator/(const Dim& a, const Dim& b);
Dim operator%(const Dim& a, const Dim& b);
Dim ceil_div(const Dim& a, const Dim& b);
Dim min(const Dim& a, const Dim& b);
Dim max(const Dim& a, const Dim& b);
/// The size that broadcasting `a` with `b` gives: `b` if `a` is 1, else `a`.
Dim broadcast(const Dim& a, const Dim& b);

/// Applies the operation of a compound atom.
Dim combine(Atom::Kind kind, const Dim& a, const Dim& b);
int64_t combine(Atom::Kind kind, int64_t a, int64_t b);

/// Whether it has a symbol whose value is known only once part of the model has run.
bool depends_on_data(const Dim& a);

bool provably_non_negative(const Dim& a);
bool provably_different(const Dim& a, const Dim& b);

}  // namespace ingot

INGOT_FORMAT_AS(ingot::Dim, value.text());
