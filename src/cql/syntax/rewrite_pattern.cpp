// The syntax of MATCH_RECOGNIZE. What its parts mean, and which go together, is for the binder.
#include <algorithm>

#include "cql/syntax/names.hpp"
#include "cql/syntax/rewrite.hpp"
#include "cql/syntax/rewrite_pattern.hpp"
#include "cql/syntax/row_pattern.hpp"
#include "cql/tree/markers.hpp"
#include "pg/values.hpp"

namespace dsms::cql {

namespace {

constexpr const char* kClauseOrder =
    "The parts of MATCH_RECOGNIZE are, in order: PARTITION BY, ORDER BY, SPAN, MEASURES, ONE ROW or ALL ROWS PER "
    "MATCH, "
    "AFTER MATCH SKIP, PATTERN, WITHIN, SUBSET, FOLD and DEFINE. Only PATTERN is required.";

class ClauseRewriter {
 public:
  ClauseRewriter(Text& text, size_t clause, const std::string& source)
      : text_(text), tokens_(text.tokens()), clause_(clause), next_(clause + 2), end_(tokens_[clause + 1].partner) {
    names_.source = source;
  }

  void rewrite(const std::function<void()>& append_source) {
    read_clauses();
    text_.insert(clause_, "(SELECT");
    append_select_list();
    text_.insert(clause_, "FROM");
    append_source();
    text_.insert(pattern_.begin,
                 fmt::format("WHERE dsms.cql_pattern('pattern', {}, {})", pattern_text(), measures_.size()));
    for (const Part& part : parts_) {
      text_.insert(part.token,
                   fmt::format("AND dsms.cql_pattern('{}', {}, ({}", part.kind, pg::literal(part.name), part.sql));
      append(part.value, part.reads_match);
      text_.insert(part.value.end != 0 ? part.value.end : part.token, "))");
    }
    text_.insert(end_, ")");
  }

 private:
  // Its value is `sql`, followed by the tokens.
  struct Part {
    size_t token;
    std::string kind;
    std::string name{};
    std::string sql{};
    Span value{};
    bool reads_match = false;
  };

  pg::Error unexpected(const char* hint = kClauseOrder) const { return tokens_.syntax_error(next_).hint(hint); }

  bool is_at(size_t index, std::initializer_list<std::string_view> words) const {
    return std::ranges::all_of(words, [&](std::string_view word) { return tokens_[index++].is(word); });
  }

  bool accept(std::initializer_list<std::string_view> words) {
    if (!is_at(next_, words)) return false;
    next_ += words.size();
    return true;
  }

  bool starts_part(size_t index) const {
    if (tokens_[index - 1].is_any({".", "as", ","})) return false;
    const bool names_something = tokens_[index + 1].is_word() && tokens_[index + 2].is_any({"=", "over", "as"});
    return is_at(index, {"partition", "by"}) || is_at(index, {"order", "by"}) || is_at(index, {"span", "("}) ||
           is_at(index, {"measures"}) || is_at(index, {"one", "row"}) || is_at(index, {"all", "rows"}) ||
           is_at(index, {"after", "match"}) || is_at(index, {"pattern", "("}) ||
           (tokens_[index].is_any({"subset", "fold", "define"}) && names_something);
  }

  // Up to the next part.
  std::vector<Span> read_list() {
    const size_t begin = next_;
    while (next_ < end_ && (next_ == begin || !starts_part(next_))) next_ = tokens_.after(next_);
    return tokens_.split({begin, next_});
  }

  Span read_brackets(const char* hint = kClauseOrder) {
    if (!tokens_[next_].is("(")) throw unexpected(hint);
    const size_t open = std::exchange(next_, tokens_.after(next_));
    return {open + 1, next_ - 1};
  }

  std::vector<Span> read_pair(const char* hint) {
    const Span inside = read_brackets(hint);
    std::vector<Span> pair = tokens_.split(inside);
    if (pair.size() != 2) throw tokens_.syntax_error(pair.size() < 2 ? inside.end : pair[1].end).hint(hint);
    return pair;
  }

  std::string read_name(const char* hint) {
    if (!tokens_[next_].is_word()) throw unexpected(hint);
    return name_of(tokens_[next_++]);
  }

  bool has_alias(Span item) const { return item.end - item.begin > 2 && tokens_[item.end - 2].is("as"); }
  Span without_alias(Span item) const { return {item.begin, item.end - (has_alias(item) ? 2 : 0)}; }

  void read_clauses() {
    if (accept({"partition", "by"})) partition_ = read_list();
    for (const Span key : partition_) parts_.push_back({key.begin, "partition", "", "", without_alias(key)});
    if (accept({"order", "by"})) read_order();
    if (accept({"span"})) {
      const std::vector<Span> times = read_pair("Give the times at which an event starts and ends: SPAN (a, b).");
      parts_.push_back({times[0].begin, "start", "", "", times[0]});
      parts_.push_back({times[1].begin, "end", "", "", times[1]});
    }
    if (accept({"measures"})) measures_ = read_list();
    read_rows();
    if (accept({"after", "match", "skip"})) read_skip();
    if (!accept({"pattern"})) throw unexpected();
    pattern_ = read_brackets();
    const RowPattern pattern = parse_pattern(tokens_, pattern_.begin, pattern_.end);
    names_.variables.insert(pattern.variables.begin(), pattern.variables.end());
    if (accept({"within"})) read_within();
    for (bool more = accept({"subset"}); more; more = accept({","})) read_subset();
    for (bool more = accept({"fold"}); more; more = accept({","})) read_fold();
    if (accept({"define"})) std::ranges::for_each(read_list(), [this](Span item) { add_definition(item); });
    if (next_ != end_) throw unexpected();
  }

  void read_order() {
    const std::vector<Span> keys = read_list();
    Span key = keys[0];
    // A time is never NULL.
    if (key.end - key.begin > 2 && tokens_[key.end - 2].is("nulls") && tokens_[key.end - 1].is_any({"first", "last"})) {
      key.end -= 2;
    }
    if (tokens_[key.end - 1].is("asc")) --key.end;
    if (keys.size() > 1 || tokens_[key.end - 1].is("desc")) {
      throw tokens_
          .error_at(keys.size() > 1 ? keys[1].begin : key.end - 1, ERRCODE_FEATURE_NOT_SUPPORTED,
                    "a pattern takes a stream's rows in order of time alone")
          .hint("Rows with the same time come in order of arrival.");
    }
    parts_.push_back({key.begin, "order", "", "", key});
    order_ = key;
  }

  void read_rows() {
    const size_t first = next_;
    if (accept({"one", "row", "per", "match"}) || !accept({"all", "rows", "per", "match"})) return;
    shows_all_rows_ = true;
    const char* rows = "all";
    if (accept({"omit", "empty", "matches"})) {
      rows = "not empty";
    } else if (!accept({"show", "empty", "matches"}) && accept({"with", "unmatched", "rows"})) {
      rows = "unmatched";
    }
    parts_.push_back({first, "rows", rows, std::to_string(leading_columns().size())});
  }

  void read_skip() {
    constexpr const char* kHint = "Skip PAST LAST ROW, TO NEXT ROW, TO FIRST variable or TO LAST variable.";
    if (accept({"past", "last", "row"})) return;
    if (accept({"to", "next", "row"})) return parts_.push_back({next_ - 1, "skip to next", "", "true"});
    if (!accept({"to"})) throw unexpected(kHint);
    const bool is_first = accept({"first"});
    if (!is_first) accept({"last"});
    const size_t variable = next_;
    parts_.push_back({variable, is_first ? "skip to first" : "skip to last", read_name(kHint), "true"});
  }

  // 5 MINUTES, '5 min', or any constant interval.
  void read_within() {
    const Span length = read_list().front();
    next_ = length.end;
    Part part{length.begin, "within", "", "", length};
    if (tokens_[length.begin].kind == Token::Kind::kString) part.sql = "interval";
    if (tokens_[length.begin].kind == Token::Kind::kNumber && tokens_[length.begin + 1].is_word() &&
        length.end > length.begin + 1) {
      part = {length.begin, "within", "", "interval " + joined(length)};
    }
    parts_.push_back(std::move(part));
  }

  void read_subset() {
    constexpr const char* kHint = "Write SUBSET name = (variable, ...).";
    const size_t first = next_;
    const std::string name = read_name(kHint);
    if (!names_.variables.insert(name).second) throw named_twice(first);
    if (!accept({"=", "("})) throw unexpected(kHint);
    do {
      const size_t member = next_;
      parts_.push_back({member, "subset", name, pg::literal(read_name(kHint)) + "::text"});
    } while (accept({","}));
    if (!accept({")"})) throw unexpected(kHint);
  }

  void read_fold() {
    constexpr const char* kHint = "Write FOLD name OVER variable AS (initial value, next value).";
    const size_t first = next_;
    const std::string name = read_name(kHint);
    if (!accept({"over"})) throw unexpected(kHint);
    const size_t variable = next_;
    parts_.push_back({variable, "fold", name, pg::literal(read_name(kHint)) + "::text"});
    if (!accept({"as"})) throw unexpected(kHint);
    const std::vector<Span> values = read_pair(kHint);
    if (!names_.folds.emplace(name, values[0]).second) throw named_twice(first);
    parts_.push_back({values[0].begin, "initial", name, "", values[0], true});
    parts_.push_back({values[1].begin, "next", name, "", values[1], true});
  }

  void add_definition(Span item) {
    if (item.end - item.begin < 3 || !tokens_[item.begin].is_word() || !tokens_[item.begin + 1].is("as")) {
      throw tokens_.syntax_error(item.begin).hint("Write DEFINE variable AS condition, ...");
    }
    parts_.push_back({item.begin, "define", name_of(tokens_[item.begin]), "", {item.begin + 2, item.end}, true});
  }

  pg::Error named_twice(size_t name) const {
    return tokens_.error_at(name, ERRCODE_DUPLICATE_ALIAS,
                            fmt::format("the pattern already has the name \"{}\"", name_of(tokens_[name])));
  }

  // As a literal.
  std::string joined(Span range) const {
    std::string text;
    for (size_t index = range.begin; index < range.end; ++index)
      text += (text.empty() ? "" : " ") + tokens_[index].text;
    return pg::literal(text);
  }

  // Without comments, but otherwise as it was written.
  std::string pattern_text() const {
    std::string text;
    for (size_t index = pattern_.begin; index < pattern_.end; ++index) {
      const Token& before = tokens_[index - 1];
      if (!text.empty() && before.offset + std::ssize(before.text) < tokens_[index].offset) text += ' ';
      text += tokens_[index].text;
    }
    return pg::literal(text);
  }

  void append(Span value, bool reads_match) {
    reads_match ? rewrite_pattern_value(text_, value, names_) : cql::rewrite(text_, value.begin, value.end);
  }

  // Those before the measures. With ALL ROWS PER MATCH, they are the keys that have a name, each once, and the time.
  std::vector<Span> leading_columns() const {
    if (!shows_all_rows_) return partition_;
    std::vector<Span> keys = partition_;
    if (order_) keys.push_back(*order_);
    std::set<std::string> named{kInstantColumn};
    std::erase_if(keys, [&](Span key) {
      const bool is_column = tokens_[key.begin].is_word() && tokens_.after_name(key.begin) == key.end;
      return !has_alias(key) && !(is_column && named.insert(name_of(tokens_[key.end - 1])).second);
    });
    return keys;
  }

  void append_select_list() {
    const char* separator = "";
    for (const Span key : leading_columns()) {
      text_.insert(key.begin, std::exchange(separator, ","));
      append(key, false);
    }
    for (const Span measure : measures_) {
      if (!has_alias(measure)) {
        throw tokens_.error_at(measure.begin, ERRCODE_SYNTAX_ERROR, "a measure needs a name")
            .hint("Add AS and a name.");
      }
      text_.insert(measure.begin, std::exchange(separator, ","));
      append(without_alias(measure), true);
      text_.copy(measure.end - 2, measure.end);
    }
    if (shows_all_rows_) text_.insert(clause_, fmt::format("{} {}.*", separator, kOtherColumns));
  }

  Text& text_;
  const Tokens& tokens_;
  size_t clause_;
  size_t next_;
  size_t end_;
  PatternNames names_;
  std::vector<Span> partition_;
  std::optional<Span> order_;
  std::vector<Span> measures_;
  bool shows_all_rows_ = false;
  Span pattern_;
  std::vector<Part> parts_;
};

}  // namespace

bool starts_pattern_clause(const Tokens& tokens, size_t index) {
  return tokens[index].is("match_recognize") && tokens[index + 1].is("(");
}

void rewrite_pattern_clause(Text& text, size_t clause, const std::string& source,
                            const std::function<void()>& append_source) {
  ClauseRewriter(text, clause, source).rewrite(append_source);
}

}  // namespace dsms::cql
