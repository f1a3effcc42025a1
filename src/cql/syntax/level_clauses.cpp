#include "cql/syntax/level_clauses.hpp"

#include <map>

#include "cql/syntax/rewrite_pattern.hpp"

namespace dsms::cql {

namespace {

constexpr const char* kDrilldownForms =
    "Write DRILLDOWN DESCENDANTS(floor, room) for all floors, or DESCENDANTS('floor 1', room) for one.";

class ClauseReader {
 public:
  explicit ClauseReader(const Tokens& tokens) : tokens_(tokens) {}

  LevelClauses read(Span select) {
    clauses_.mode = select.begin + 1;
    Span* current = &spans_["select"];
    current->begin = select.begin + 2;
    for (size_t index = current->begin; index < select.end; index = tokens_.after(index)) {
      refuse_ending(index);
      if (!starts_clause(index)) continue;
      close(*current, index);
      if (spans_.contains(tokens_[index].folded)) throw tokens_.syntax_error(index);
      current = &spans_[tokens_[index].folded];
      current->begin = tokens_[index].is("group") ? index + 2 : index + 1;
    }
    close(*current, select.end);
    if (!spans_.contains("from")) throw needs_stream(select.end);

    clauses_.items = tokens_.split(spans_["select"]);
    read_from(spans_["from"]);
    clauses_.where = spans_["where"];
    clauses_.having = spans_["having"];
    if (spans_.contains("group")) clauses_.group_by = tokens_.split(spans_["group"]);
    for (const Span key : clauses_.group_by) refuse_ordinal(key);
    if (spans_.contains("drilldown")) {
      for (const Span one : tokens_.split(spans_["drilldown"])) read_descendants(one);
    }
    return std::move(clauses_);
  }

 private:
  bool starts_clause(size_t index) const {
    if (tokens_.is_keyword(index, {"from"})) return !tokens_[index - 1].is("distinct");
    if (tokens_.is_keyword(index, {"group"})) return tokens_[index + 1].is("by");
    if (tokens_.is_keyword(index, {"drilldown"}))
      return spans_.contains("from") || tokens_[index + 1].is("descendants");
    return tokens_.is_keyword(index, {"where", "having"});
  }

  void refuse_ending(size_t index) const {
    if (!tokens_.is_keyword(index, {"order", "limit", "offset", "fetch", "window", "into"}) &&
        !(tokens_[index].is("distinct") && index == clauses_.mode + 1) &&
        !(tokens_.is_keyword(index, {"for"}) && spans_.contains("from"))) {
      return;
    }
    throw tokens_
        .error_at(index, ERRCODE_FEATURE_NOT_SUPPORTED,
                  fmt::format("SELECT CONTINUOUS and PERIODIC take no {} clause", tokens_[index].text))
        .hint("They give a stream. Read it in an outer query, with a window.");
  }

  void refuse_ordinal(Span key) const {
    if (key.end != key.begin + 1 || tokens_[key.begin].kind != Token::Kind::kNumber) return;
    throw tokens_.error_at(key.begin, ERRCODE_FEATURE_NOT_SUPPORTED, "GROUP BY cannot take a column's number here")
        .hint("Repeat the expression. Levels and plain columns need no GROUP BY.");
  }

  void close(Span& span, size_t end) const {
    span.end = end;
    if (span.begin >= end) throw tokens_.syntax_error(end);
  }

  pg::Error needs_stream(size_t index) const {
    return tokens_.error_at(index, ERRCODE_SYNTAX_ERROR, "SELECT CONTINUOUS and PERIODIC need FROM and a stream's name")
        .hint("To read a subquery, name it with dsms.create_view().");
  }

  void read_from(Span from) {
    if (tokens_[from.begin].kind != Token::Kind::kName) throw needs_stream(from.begin);
    size_t next = tokens_.after_name(from.begin);
    clauses_.stream = {from.begin, next};
    if (tokens_[next].is("as")) ++next;
    if (next < from.end && tokens_[next].kind == Token::Kind::kName && !starts_pattern_clause(tokens_, next)) {
      clauses_.alias = next++;
    }
    if (starts_pattern_clause(tokens_, next) || tokens_.starts_sample(next)) {
      throw tokens_
          .error_at(next, ERRCODE_FEATURE_NOT_SUPPORTED,
                    "SELECT CONTINUOUS and PERIODIC read a stream by its name alone")
          .hint("Name the sample or the matches with dsms.create_view(), and put the hierarchy on that view.");
    }
    if (tokens_[next].is("[")) {
      throw tokens_.error_at(next, ERRCODE_SYNTAX_ERROR, "the stream of SELECT CONTINUOUS or PERIODIC takes no window")
          .hint("Name a level of time, such as minute, in the select list.");
    }
    if (tokens_[next].is("(") || tokens_[next - 1].is("as")) throw tokens_.syntax_error(next);
    if (tokens_[next].is("with")) {
      const size_t table = next + 2;
      const bool is_name = tokens_[table].kind == Token::Kind::kName && table < from.end;
      if (!tokens_[next + 1].is("history") || !(is_name || tokens_[table].is("("))) {
        throw tokens_.syntax_error(next + 1).hint("Write WITH HISTORY, and then a table's name or a subquery.");
      }
      next = is_name ? tokens_.after_name(table) : tokens_.after(table);
      clauses_.history = {table, next};
    }
    clauses_.joins = {next, from.end};
  }

  void read_descendants(Span span) {
    const size_t open = span.begin + 1;
    if (!tokens_[span.begin].is("descendants")) throw tokens_.syntax_error(span.begin).hint(kDrilldownForms);
    if (!tokens_[open].is("(")) throw tokens_.syntax_error(open).hint(kDrilldownForms);
    const std::vector<Span> arguments = tokens_.split({open + 1, tokens_[open].partner});
    if (arguments.size() != 2) {
      throw tokens_.error_at(span.begin, ERRCODE_SYNTAX_ERROR, "DESCENDANTS takes two arguments").hint(kDrilldownForms);
    }
    Span condition;
    if (const size_t next = tokens_.after(open); next < span.end) {
      if (!tokens_[next].is("when")) throw tokens_.syntax_error(next).hint("Put WHEN before a condition.");
      condition.begin = next + 1;
      close(condition, span.end);
    }
    clauses_.drilldowns.push_back({arguments[0], arguments[1], condition});
  }

  const Tokens& tokens_;
  std::map<std::string, Span> spans_;  // by their first word
  LevelClauses clauses_;
};

}  // namespace

bool starts_level_select(const Tokens& tokens, size_t select) {
  const Token& mode = tokens[select + 1];
  const Token& next = tokens[select + 2];
  if (!mode.is_any({"continuous", "periodic"})) return false;
  if (next.is("(")) return next.offset > mode.offset + std::ssize(mode.text);
  if (next.kind == Token::Kind::kName) return !next.is_any({"between", "operator"}) && !tokens[select + 3].is("time");
  return next.kind == Token::Kind::kNumber || next.kind == Token::Kind::kString ||
         next.is_any({"distinct", "case", "cast", "array", "true", "false", "null", "left", "right"});
}

LevelClauses read_level_clauses(const Tokens& tokens, Span select) { return ClauseReader(tokens).read(select); }

}  // namespace dsms::cql
