// Pattern variables, navigation, aggregates and running values, in an expression of MATCH_RECOGNIZE.
#include "cql/syntax/names.hpp"
#include "cql/syntax/rewrite.hpp"
#include "cql/syntax/rewrite_pattern.hpp"
#include "cql/syntax/row_pattern.hpp"
#include "pg/values.hpp"

namespace dsms::cql {

namespace {

// Each use of a running value repeats its initial value, to have its type.
constexpr size_t kLongestRewrittenText = 16 << 20;

// Each method takes the index of a token, appends the SQL for what starts there, and returns the index after that.
class ValueRewriter {
 public:
  ValueRewriter(Text& text, const PatternNames& names) : text_(text), tokens_(text.tokens()), names_(names) {}

  void append(Span value) {
    rewrite(text_, value.begin, value.end, [this](size_t index) { return special(index); });
  }

 private:
  bool is_first_name(size_t index) const { return tokens_[index].is_word() && !tokens_[index - 1].is_any({".", "::"}); }
  bool is_call(size_t index, std::initializer_list<std::string_view> names) const {
    return tokens_[index].is_any(names) && tokens_[index + 1].is("(");
  }
  Span inside(size_t open) const { return {open + 1, tokens_[open].partner}; }

  bool is_aggregate(size_t index) const {
    const size_t open = tokens_.after_name(index);
    if (!tokens_[index].is_word() || !tokens_[open].is("(") || open > index + 3) return false;
    return names_aggregate(open == index + 3 ? name_of(tokens_[index]) : "", name_of(tokens_[open - 1]));
  }

  void open_marker(size_t index, std::string_view what, const std::string& name = "") {
    text_.insert(index, fmt::format("dsms.cql_match('{}', {},", what, pg::literal(name)));
  }

  size_t special(size_t index) {
    if (tokens_[index].is("(") && tokens_.starts_query(index + 1)) return subquery(index);
    if (!is_first_name(index)) return index;
    if (const size_t after = column(index); after != index) return after;
    if (is_call(index, {"next"})) {
      throw tokens_.error_at(index, ERRCODE_FEATURE_NOT_SUPPORTED, "a pattern on a stream cannot read the next row")
          .hint("Give that row a variable of its own, whose condition reads this one with PREV.");
    }
    if (is_call(index, {"first", "last", "prev"})) return navigation(index);
    if (is_call(index, {"classifier", "match_number", "match_start", "match_end", "match_rowtime", "match_duration"})) {
      return property(index);
    }
    if (is_aggregate(index)) return aggregate(index);
    if (tokens_[index].is_any({"running", "final"}) &&
        (is_call(index + 1, {"first", "last"}) || is_aggregate(index + 1))) {
      open_marker(index, tokens_[index].folded);
      text_.insert(index, "0,");
      const size_t after = special(index + 1);
      text_.insert(index, ")");
      return after;
    }
    const bool stands_alone = !tokens_[index + 1].is_any({"(", "."});
    return stands_alone && names_.folds.contains(name_of(tokens_[index])) ? running_value(index) : index;
  }

  // A.x
  size_t column(size_t index) {
    if (!is_first_name(index) || !tokens_[index + 1].is(".") || !tokens_[index + 2].is_word() ||
        tokens_[index + 3].is("(") || !names_.variables.contains(name_of(tokens_[index]))) {
      return index;
    }
    // A call takes a subscript only in brackets.
    text_.insert(index, "(");
    open_marker(index, "row", name_of(tokens_[index]));
    text_.insert(index, "0, " + names_.source);
    text_.copy(index + 1, index + 3);
    text_.insert(index, "))");
    return index + 3;
  }

  // Only the columns of variables are rewritten in there, so no name in its FROM may hide one.
  size_t subquery(size_t open) {
    const Span query = inside(open);
    const std::string source = name_of(Tokens(names_.source)[0]);
    for (size_t index = query.begin; index < query.end; ++index) {
      const Token& before = tokens_[index - 1];
      const bool may_be_alias = before.is_any({"as", "from", "join", ")", "]"}) ||
                                (before.kind == Token::Kind::kName && !before.is_any({"by", "between"}));
      if (!may_be_alias || !tokens_[index].is_word() || tokens_[index + 1].is(".")) continue;
      const std::string name = name_of(tokens_[index]);
      if (name != source && !names_.variables.contains(name)) continue;
      throw tokens_
          .error_at(index, ERRCODE_AMBIGUOUS_ALIAS,
                    fmt::format("\"{}\" in this subquery hides a name of the pattern", name))
          .hint("Choose another alias or variable.");
    }
    text_.copy(open);
    rewrite(text_, query.begin, query.end, [this](size_t index) { return column(index); });
    text_.copy(query.end);
    return query.end + 1;
  }

  size_t navigation(size_t index) {
    const std::vector<Span> arguments = tokens_.split(inside(index + 1));
    if (arguments.size() > 2) throw tokens_.syntax_error(arguments[1].end).hint("It takes a value and an offset.");
    open_marker(index, tokens_[index].folded);
    if (arguments.size() == 2) {
      rewrite(text_, arguments[1].begin, arguments[1].end);
    } else {
      text_.insert(index, tokens_[index].is("prev") ? "1" : "0");
    }
    text_.insert(index, ",");
    append(arguments[0]);
    text_.insert(arguments[0].end, ")");
    return arguments.back().end + 1;
  }

  size_t property(size_t index) {
    const Token& name = tokens_[index];
    const Span argument = inside(index + 1);
    const bool has_variable = name.is("classifier") && tokens_[argument.begin].is_word();
    const size_t end = argument.begin + (has_variable ? 1 : 0);
    if (end != argument.end) throw tokens_.syntax_error(end);
    const auto put = [&](std::string_view what, const char* type) {
      open_marker(index, what, has_variable ? name_of(tokens_[argument.begin]) : "");
      text_.insert(index, fmt::format("0, NULL::pg_catalog.{})", type));
    };
    if (name.is("match_duration")) {
      text_.insert(index, "(");
      put("match_end", "timestamptz");
      text_.insert(index, "OPERATOR(pg_catalog.-)");
      put("match_start", "timestamptz");
      text_.insert(index, ")");
    } else if (name.is("match_rowtime")) {
      put("match_end", "timestamptz");
    } else {
      put(name.folded, name.is("classifier") ? "text" : name.is("match_number") ? "int8" : "timestamptz");
    }
    return end + 1;
  }

  size_t aggregate(size_t index) {
    const size_t open = tokens_.after_name(index);
    const Span arguments = inside(open);
    text_.insert(index, "(SELECT");
    text_.copy(index, open + 1);
    if (arguments.end == open + 4 && tokens_[open + 2].is(".") && tokens_[open + 3].is("*")) {
      open_marker(open + 1, "row", name_of(tokens_[open + 1]));
      text_.insert(open + 1, "0, true)");
    } else {
      append(arguments);
    }
    text_.copy(arguments.end);
    size_t next = arguments.end + 1;
    if (tokens_[next].is("within") && is_call(next + 1, {"group"})) {
      text_.copy(next, next + 2);
      next = brackets(next + 2);
    }
    text_.insert(index, "FILTER (WHERE dsms.cql_match('taken', '', 0, dsms_row.dsms_taken)");
    if (is_call(next, {"filter"}) && tokens_[next + 2].is("where")) {
      const size_t close = tokens_[next + 1].partner;
      text_.insert(next, "AND (");
      append({next + 3, close});
      text_.copy(close);
      next = close + 1;
    }
    if (tokens_[next].is("over")) {
      throw tokens_.error_at(next, ERRCODE_WINDOWING_ERROR, "window functions are not allowed in a pattern")
          .hint("An aggregate with no OVER reads the rows of the match.");
    }
    text_.insert(index, ") FROM (SELECT true AS dsms_taken) dsms_row)");
    return next;
  }

  size_t brackets(size_t open) {
    const size_t after = tokens_[open].partner + 1;
    append({open, after});
    return after;
  }

  size_t running_value(size_t index) {
    if (in_initial_value_) {
      throw tokens_.error_at(index, ERRCODE_INVALID_RECURSION, "the initial value of a FOLD cannot read a FOLD");
    }
    if (text_.sql().size() > kLongestRewrittenText) {
      throw tokens_.error_at(index, ERRCODE_STATEMENT_TOO_COMPLEX, "a long FOLD is read too often");
    }
    const std::string name = name_of(tokens_[index]);
    text_.insert(index, "(");
    open_marker(index, "fold", name);
    text_.insert(index, "0, (");
    in_initial_value_ = true;
    append(names_.folds.at(name));
    in_initial_value_ = false;
    text_.insert(index, ")))");
    return index + 1;
  }

  Text& text_;
  const Tokens& tokens_;
  const PatternNames& names_;
  bool in_initial_value_ = false;
};

}  // namespace

void rewrite_pattern_value(Text& text, Span value, const PatternNames& names) {
  ValueRewriter(text, names).append(value);
}

}  // namespace dsms::cql
