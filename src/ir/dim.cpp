// Dim as a polynomial: its canonical form, ring arithmetic, evaluation and text.
#include "ir/dim.hpp"

#include <algorithm>
#include <utility>

namespace ingot {
namespace {

[[noreturn]] void overflow() { fail("a size is too large: computing it overflows 64 bits"); }

/// Products and nested functions can double the length of a size at each node.
constexpr size_t max_terms = 1 << 14;
constexpr size_t max_factors = 256;
constexpr size_t max_text_length = 1 << 22;

void require_short(size_t count, size_t limit, std::string_view unit) {
  if (count <= limit) return;
  throw Error({.cause = format("a size is too complex: its formula has more than {} {}", limit, unit),
               .fix = "export the model with more of its sizes fixed"});
}

int64_t checked_add(int64_t a, int64_t b) {
  int64_t sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) overflow();
  return sum;
}

int64_t checked_mul(int64_t a, int64_t b) {
  int64_t product = 0;
  if (__builtin_mul_overflow(a, b, &product)) overflow();
  return product;
}

/// Higher degrees first, then alphabetical: a monomial order, which polynomial division relies on.
std::strong_ordering compare_factors(const Term& a, const Term& b) {
  if (a.factors.size() != b.factors.size()) return b.factors.size() <=> a.factors.size();
  for (size_t i = 0; i < a.factors.size(); ++i) {
    if (a.factors[i] == b.factors[i]) continue;
    if (const auto order = a.factors[i]->text <=> b.factors[i]->text; order != 0) return order;
  }
  return std::strong_ordering::equal;
}

Term multiply(const Term& a, const Term& b) {
  require_short(a.factors.size() + b.factors.size(), max_factors, "factors");
  Term product{checked_mul(a.coefficient, b.coefficient), {}};
  product.factors.reserve(a.factors.size() + b.factors.size());
  std::ranges::merge(a.factors, b.factors, std::back_inserter(product.factors),
                     [](const AtomPtr& x, const AtomPtr& y) { return x->text < y->text; });
  return product;
}

int64_t evaluate_atom(const Atom& atom, const Bindings& bindings) {
  if (atom.kind != Atom::Kind::symbol) {
    return combine(atom.kind, atom.left.evaluate(bindings), atom.right.evaluate(bindings));
  }
  const auto found = bindings.find(atom.text);
  require(found != bindings.end(), "the size '{}' is not known", atom.text);
  return found->second;
}

}  // namespace

Dim::Dim(AtomPtr atom) : Dim(0, {Term{1, {std::move(atom)}}}) {
  require_short(this->atom()->text.size(), max_text_length, "characters");
}

Dim::Dim(int64_t offset, std::vector<Term> terms) : offset_(offset) {
  std::ranges::sort(terms, [](const Term& a, const Term& b) { return compare_factors(a, b) < 0; });
  Term* kept = nullptr;
  for (Term& term : terms) {
    if (term.factors.empty()) {
      offset_ = checked_add(offset_, std::exchange(term.coefficient, 0));
    } else if (kept && compare_factors(*kept, term) == 0) {
      kept->coefficient = checked_add(kept->coefficient, std::exchange(term.coefficient, 0));
    } else {
      kept = &term;
    }
  }
  std::erase_if(terms, [](const Term& term) { return term.coefficient == 0; });
  if (!terms.empty()) terms_ = std::make_shared<const std::vector<Term>>(std::move(terms));
}

Dim Dim::symbol(std::string name, Bounds bounds) {
  return Dim(std::make_shared<const Atom>(Atom{Atom::Kind::symbol, std::move(name), bounds}));
}

int64_t Dim::value() const {
  if (terms_) fail("the size {} must be known when the engine is built", text());
  return offset_;
}

const std::vector<Term>& Dim::terms() const {
  static const std::vector<Term> none;
  return terms_ ? *terms_ : none;
}

const Atom* Dim::atom() const {
  if (offset_ != 0 || terms().size() != 1) return nullptr;
  const Term& term = terms().front();
  return term.coefficient == 1 && term.factors.size() == 1 ? term.factors.front().get() : nullptr;
}

int64_t Dim::evaluate(const Bindings& bindings) const {
  int64_t sum = offset_;
  for (const Term& term : terms()) {
    int64_t product = term.coefficient;
    for (const AtomPtr& factor : term.factors) product = checked_mul(product, evaluate_atom(*factor, bindings));
    sum = checked_add(sum, product);
  }
  return sum;
}

Dim Dim::substitute(const std::function<std::optional<Dim>(const Atom&)>& replacement) const {
  if (!terms_) return *this;
  const auto replace = [&](const AtomPtr& atom) {
    if (atom->kind == Atom::Kind::symbol) return replacement(*atom).value_or(Dim(atom));
    const Dim left = atom->left.substitute(replacement);
    const Dim right = atom->right.substitute(replacement);
    const bool untouched = left.terms_ == atom->left.terms_ && right.terms_ == atom->right.terms_;
    return untouched ? Dim(atom) : combine(atom->kind, left, right);
  };
  bool touched = false;
  for_each_symbol([&](const Atom& symbol) { touched = touched || replacement(symbol); });
  if (!touched) return *this;
  Dim sum = offset_;
  for (const Term& term : terms()) {
    Dim product = term.coefficient;
    for (const AtomPtr& factor : term.factors) product = product * replace(factor);
    sum = sum + product;
  }
  return sum;
}

Dim Dim::substitute(const Dim& symbol, const Dim& replacement) const {
  const std::string& name = symbol.atom()->text;
  return substitute([&](const Atom& atom) { return atom.text == name ? std::optional(replacement) : std::nullopt; });
}

Dim Dim::bind(const Bindings& bindings) const {
  return substitute([&](const Atom& atom) {
    const auto found = bindings.find(atom.text);
    return found == bindings.end() ? std::nullopt : std::optional<Dim>(found->second);
  });
}

void Dim::for_each_symbol(const std::function<void(const Atom&)>& visit) const {
  for (const Term& term : terms()) {
    for (const AtomPtr& factor : term.factors) {
      if (factor->kind == Atom::Kind::symbol) visit(*factor);
      factor->left.for_each_symbol(visit);
      factor->right.for_each_symbol(visit);
    }
  }
}

bool Dim::depends_on(const Dim& symbol) const {
  bool found = false;
  for_each_symbol([&](const Atom& atom) { found = found || atom.text == symbol.atom()->text; });
  return found;
}

std::optional<Dim> Dim::stride_of(const Dim& symbol) const {
  std::vector<Term> stride;
  for (const Term& whole : terms()) {
    if (std::ranges::all_of(whole.factors, [&](const AtomPtr& f) {
          return f->kind == Atom::Kind::symbol && f->text != symbol.atom()->text;
        }))
      continue;
    Term term = whole;
    const auto power = std::erase_if(term.factors, [&](const AtomPtr& f) { return f->text == symbol.atom()->text; });
    const bool nested = std::ranges::any_of(
        term.factors, [&](const AtomPtr& f) { return f->left.depends_on(symbol) || f->right.depends_on(symbol); });
    if (power > 1 || nested) return std::nullopt;
    if (power == 1) stride.push_back(std::move(term));
  }
  return Dim(0, std::move(stride));
}

bool Dim::divisible_by(int64_t factor) const {
  return offset_ % factor == 0 &&
         std::ranges::all_of(terms(), [&](const Term& t) { return t.coefficient % factor == 0; });
}

std::string Dim::text() const {
  if (!terms_) return std::to_string(offset_);
  if (const Atom* single = atom()) return single->text;
  std::string text;
  const auto append = [&](int64_t coefficient, const std::vector<AtomPtr>& factors) {
    if (!text.empty()) text += coefficient < 0 ? " - " : " + ";
    if (text.empty() && coefficient < 0) text += '-';
    const std::string magnitude = std::to_string(coefficient).substr(coefficient < 0 ? 1 : 0);
    std::vector<std::string_view> parts;
    if (factors.empty() || magnitude != "1") parts.emplace_back(magnitude);
    for (const AtomPtr& factor : factors) parts.emplace_back(factor->text);
    text += format("{}", fmt::join(parts, "*"));
  };
  for (const Term& term : terms()) append(term.coefficient, term.factors);
  if (offset_ != 0) append(offset_, {});
  return text;
}

bool operator==(const Dim& a, const Dim& b) {
  if (a.offset_ != b.offset_) return false;
  return a.terms_ == b.terms_ || std::ranges::equal(a.terms(), b.terms(), [](const Term& x, const Term& y) {
           return x.coefficient == y.coefficient && compare_factors(x, y) == 0;
         });
}

Dim operator+(const Dim& a, const Dim& b) {
  if (a.is_constant() && b.is_constant()) return checked_add(a.offset(), b.offset());
  if (a == 0 || b == 0) return a == 0 ? b : a;
  std::vector<Term> terms;
  terms.reserve(a.terms().size() + b.terms().size());
  for (const Dim* part : {&a, &b}) terms.insert(terms.end(), part->terms().begin(), part->terms().end());
  return {checked_add(a.offset(), b.offset()), std::move(terms)};
}

Dim operator*(const Dim& a, const Dim& b) {
  if (a.is_constant() && b.is_constant()) return checked_mul(a.offset(), b.offset());
  if (a == 1 || b == 0) return b;
  if (b == 1 || a == 0) return a;
  require_short(a.terms().size() * b.terms().size(), max_terms, "terms");
  std::vector<Term> terms;
  terms.reserve((a.terms().size() + 1) * (b.terms().size() + 1));
  for (const Term& x : a.terms()) {
    for (const Term& y : b.terms()) terms.push_back(multiply(x, y));
    if (b.offset() != 0) terms.push_back(multiply(x, {b.offset(), {}}));
  }
  for (const Term& y : b.terms()) {
    if (a.offset() != 0) terms.push_back(multiply({a.offset(), {}}, y));
  }
  return {checked_mul(a.offset(), b.offset()), std::move(terms)};
}

bool depends_on_data(const Dim& a) {
  bool found = false;
  a.for_each_symbol([&](const Atom& symbol) { found = found || symbol.text.starts_with('$'); });
  return found;
}

Dim operator-(const Dim& a) { return a * -1; }
Dim operator-(const Dim& a, const Dim& b) { return a + -b; }

}  // namespace ingot
