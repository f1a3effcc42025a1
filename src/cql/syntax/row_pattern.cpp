#include "cql/syntax/row_pattern.hpp"
#include "cql/syntax/names.hpp"

#include <algorithm>
#include <charconv>
#include <span>

namespace dsms::cql {

namespace {

using engine::PatternTerm;

constexpr size_t kDeepestPattern = 100;
constexpr uint32_t kMostRounds = 10000;
constexpr const char* kPatternExamples = "Patterns look like A B+ (C | D){2,5}, A -> B, or A -> NOT B.";

class PatternParser {
 public:
  // The scanner takes `+?` or `*|` for one operator, so operators are split into their characters.
  PatternParser(const Tokens& tokens, size_t begin, size_t end) : tokens_(tokens) {
    for (size_t index = begin; index < end; ++index) {
      const Token& token = tokens[index];
      if (token.kind != Token::Kind::kOther) {
        symbols_.push_back({index, 0});
        continue;
      }
      for (const char character : token.text) symbols_.push_back({index, character});
    }
    symbols_.push_back({end, kEnd});
  }

  RowPattern parse() {
    PatternTerm whole = choice();
    if (!is_at({&kEnd, 1})) throw unexpected();
    return {std::move(whole), std::move(variables_)};
  }

 private:
  using Kind = PatternTerm::Kind;
  static constexpr char kEnd = '\n';

  struct Symbol {
    size_t token;
    char character;  // 0 for a word, a number or a string
  };

  size_t place() const { return symbols_[next_].token; }
  const Token& token() const { return tokens_[place()]; }
  bool is_at_word() const { return symbols_[next_].character == 0 && token().is_word(); }
  pg::Error unexpected() const { return tokens_.syntax_error(place()).hint(kPatternExamples); }

  bool is_at(std::string_view characters) const {
    const auto rest = std::span(symbols_).subspan(next_);
    return rest.size() >= characters.size() &&
           std::ranges::equal(rest.first(characters.size()), characters, {}, &Symbol::character);
  }

  bool accept(std::string_view characters) {
    if (!is_at(characters)) return false;
    next_ += characters.size();
    return true;
  }

  void expect(std::string_view characters) {
    if (!accept(characters)) throw unexpected();
  }

  bool accept_word(std::string_view word) {
    if (!is_at_word() || !token().is(word)) return false;
    ++next_;
    return true;
  }

  PatternTerm choice() {
    if (++depth_ > kDeepestPattern) {
      throw tokens_.error_at(place(), ERRCODE_STATEMENT_TOO_COMPLEX,
                             fmt::format("pattern is nested more than {} deep", kDeepestPattern));
    }
    PatternTerm any{Kind::kChoice};
    do any.parts.push_back(sequence());
    while (accept("|"));
    --depth_;
    return any;
  }

  PatternTerm sequence() {
    PatternTerm all{Kind::kSequence};
    do {
      if (accept("->")) all.parts.push_back({Kind::kGap});
      all.parts.push_back(accept_word("not") ? PatternTerm{Kind::kAbsence, {}, variable()} : quantified(primary()));
    } while (is_at_word() || is_at("(") || is_at("{-") || is_at("->") || is_at("^") || is_at("$"));
    return all;
  }

  PatternTerm primary() {
    if (is_at("^") || is_at("$")) {
      throw tokens_.error_at(place(), ERRCODE_FEATURE_NOT_SUPPORTED, "a pattern on a stream cannot have anchors")
          .hint("For a partition's first row, test PREV(time) IS NULL. For its last, end with an absence: A NOT B.");
    }
    if (accept("()")) return {};
    if (accept("(")) {
      PatternTerm group = choice();
      expect(")");
      return group;
    }
    if (accept("{-")) {
      PatternTerm excluded{Kind::kExclusion, {choice()}};
      expect("-}");
      return excluded;
    }
    if (!accept_word("permute")) return {Kind::kVariable, {}, variable()};
    PatternTerm orders{Kind::kPermutation};
    expect("(");
    do orders.parts.push_back(choice());
    while (accept(","));
    expect(")");
    return orders;
  }

  unsigned variable() {
    if (!is_at_word() || token().is("not")) throw unexpected();
    const std::string name = name_of(token());
    const size_t number = std::ranges::find(variables_, name) - variables_.begin();
    if (number == engine::kMostVariables) {
      throw tokens_.error_at(place(), ERRCODE_STATEMENT_TOO_COMPLEX,
                             fmt::format("pattern has more than {} variables", engine::kMostVariables));
    }
    if (number == variables_.size()) variables_.push_back(name);
    ++next_;
    return number;
  }

  PatternTerm quantified(PatternTerm part) {
    PatternTerm repeat{Kind::kRepeat};
    if (accept("+")) {
      repeat.fewest = 1;
    } else if (accept("?")) {
      repeat.most = 1;
    } else if (!is_at("{-") && accept("{")) {
      read_bounds(repeat);
    } else if (!accept("*")) {
      return part;
    }
    repeat.greedy = !accept("?");
    repeat.parts.push_back(std::move(part));
    return repeat;
  }

  void read_bounds(PatternTerm& repeat) {
    const size_t first = place();
    repeat.fewest = is_at(",") ? 0 : rounds();
    repeat.most = repeat.fewest;
    if (accept(",")) repeat.most = is_at("}") ? std::nullopt : std::optional(rounds());
    expect("}");
    if (repeat.most.value_or(kMostRounds) < repeat.fewest) {
      throw tokens_.error_at(first, ERRCODE_INVALID_PARAMETER_VALUE, "a quantifier's bounds are in the wrong order");
    }
  }

  uint32_t rounds() {
    const std::string& digits = token().text;
    uint32_t number = kMostRounds + 1;
    const char* end = digits.data() + digits.size();
    if (token().kind != Token::Kind::kNumber || std::from_chars(digits.data(), end, number).ptr != end) {
      throw unexpected();
    }
    if (number > kMostRounds) {
      throw tokens_
          .error_at(place(), ERRCODE_STATEMENT_TOO_COMPLEX,
                    fmt::format("a quantifier's bound must not be above {}", kMostRounds))
          .hint("Write A+ instead, and test count(A.*) in DEFINE.");
    }
    ++next_;
    return number;
  }

  const Tokens& tokens_;
  std::vector<Symbol> symbols_;
  size_t next_ = 0;
  size_t depth_ = 0;
  std::vector<std::string> variables_;
};

}  // namespace

RowPattern parse_pattern(const Tokens& tokens, size_t begin, size_t end) {
  return PatternParser(tokens, begin, end).parse();
}

}  // namespace dsms::cql
