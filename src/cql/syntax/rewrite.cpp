#include "cql/syntax/rewrite.hpp"

#include "cql/syntax/rewrite_levels.hpp"
#include "cql/syntax/rewrite_pattern.hpp"

namespace dsms::cql {

namespace {

// Each method takes the index of a token, appends the SQL for what starts there, and returns the index after that.
// Recursion follows the brackets, whose depth is limited.
class Rewriter {
 public:
  Rewriter(Text& text, const TokenHook& hook) : text_(text), tokens_(text.tokens()), hook_(hook) {}

  // The tokens up to `end`, with `in_from` if they start as a FROM list does.
  void sequence(size_t index, size_t end, bool in_from) {
    bool in_select = false;
    bool after_set_operator = false;
    bool at_item = in_from;
    while (index < end) {
      if (std::exchange(at_item, false)) {
        index = from_item(index);
      } else if (tokens_.is_keyword(index, {"select"}) && has_operator_on_list(index)) {
        index = select_with_operator(index, select_end(index, end, after_set_operator));
      } else if (tokens_.is_keyword(index, {"select"}) && starts_level_select(tokens_, index)) {
        index = select_with_levels({index, select_end(index, end, after_set_operator)});
      } else {
        if (tokens_.is_keyword(index, {"select"})) in_select = true;
        if (is_set_operator(index)) after_set_operator = true;
        if (ends_from(index)) in_from = false;
        if (in_select && starts_from(index)) in_from = at_item = true;
        if (in_from && (tokens_[index].is(",") || tokens_.is_keyword(index, {"join"}))) at_item = true;
        index = element(index);
      }
    }
  }

 private:
  bool is_set_operator(size_t index) const { return tokens_.is_keyword(index, {"union", "intersect", "except"}); }
  bool starts_ending(size_t index) const {
    return tokens_.is_keyword(index, {"order", "limit", "offset", "fetch", "for"});
  }
  bool starts_from(size_t index) const {
    return tokens_.is_keyword(index, {"from"}) && !tokens_[index - 1].is("distinct");
  }
  bool ends_from(size_t index) const {
    return is_set_operator(index) || starts_ending(index) ||
           tokens_.is_keyword(index, {"where", "group", "having", "window"});
  }
  bool is_operator_call(size_t index) const {
    return tokens_[index].is_any({"istream", "dstream", "rstream"}) && tokens_[index + 1].is("(") &&
           (index == 0 || !tokens_[index - 1].is("."));
  }
  bool is_wtime(size_t index) const {
    return tokens_.is_keyword(index, {"wtime"}) && tokens_[index + 1].is("(") && tokens_[index + 2].is("*") &&
           tokens_[index + 3].is(")");
  }

  // A function or a CTE may have an operator's name, but then no query follows it.
  bool is_operator(size_t index) const {
    if (!is_operator_call(index)) return false;
    size_t first = index + 2;
    while (tokens_[first].is("(")) ++first;
    return tokens_.starts_query(first) || is_operator(first);
  }

  size_t skip_if(size_t index, std::string_view word) const {
    return tokens_[index].is(word) ? tokens_.after(index) : index;
  }

  size_t element(size_t index) {
    if (const size_t after = hook_ ? hook_(index) : index; after != index) return after;
    if (is_operator(index)) {
      open_operator(index);
      const size_t end = brackets(index + 1, false);
      close_operator(index);
      return end;
    }
    if (is_wtime(index)) {
      text_.insert(index, "dsms.wtime()");
      return tokens_.after(index + 1);
    }
    if (tokens_[index].opens()) return brackets(index, false);
    text_.copy(index);
    return index + 1;
  }

  size_t brackets(size_t open, bool in_from) {
    const size_t close = tokens_[open].partner;
    text_.copy(open);
    sequence(open + 1, close, in_from);
    text_.copy(close);
    return close + 1;
  }

  void open_operator(size_t name) { text_.insert(name, "(SELECT * FROM"); }
  void close_operator(size_t name) { text_.insert(name, fmt::format("{0} WHERE dsms.{0}())", tokens_[name].folded)); }

  size_t list_start(size_t select) const { return skip_if(skip_if(select + 1, "distinct"), "all"); }
  bool has_operator_on_list(size_t select) const { return is_operator_call(list_start(select)); }

  // After a set operator, ORDER BY and LIMIT belong to the whole.
  size_t select_end(size_t index, size_t end, bool after_set_operator) const {
    while (index < end && !is_set_operator(index) && !(after_set_operator && starts_ending(index)))
      index = tokens_.after(index);
    return index;
  }

  // SELECT ISTREAM(list) FROM ...
  size_t select_with_operator(size_t select, size_t end) {
    const size_t name = list_start(select);
    const size_t close = tokens_[name + 1].partner;
    const bool has_from = tokens_[close + 1].is("from");
    if (close + 1 < end && !has_from) {
      throw tokens_.syntax_error(close + 1).hint(
          fmt::format("Put the whole select list inside {}(...).", tokens_[name].text));
    }
    open_operator(name);
    text_.insert(name, "(");
    text_.copy(select, name);
    sequence(name + 2, close, false);
    if (has_from) {
      text_.insert(close + 1, "FROM");
      sequence(close + 2, end, true);
    }
    text_.insert(end, ")");
    close_operator(name);
    return end;
  }

  size_t select_with_levels(Span select) {
    rewrite_levels(
        text_, select, [&](Span part) { sequence(part.begin, part.end, false); },
        [&](Span rest) { sequence(rest.begin, rest.end, true); });
    return select.end;
  }

  // After a table, a function call, a subquery or a bracketed join.
  size_t source_end(size_t index) const {
    if (tokens_[index].is("(")) return tokens_.after(index);
    if (tokens_[index].kind != Token::Kind::kName) return index;
    return skip_if(skip_if(tokens_.after_name(index), "("), "*");
  }

  // After a window, and the samples on either side of it.
  size_t after_squares(size_t index) const {
    while (tokens_[index].is("[")) index = tokens_.after(index);
    return index;
  }

  size_t alias_end(size_t index) const {
    const size_t name = skip_if(index, "as");
    return tokens_[name].kind == Token::Kind::kName ? skip_if(name + 1, "(") : index;
  }

  void plain_source(size_t source) {
    if (tokens_[source].is("(")) {
      brackets(source, !tokens_.starts_query(source + 1));
    } else {
      sequence(source, source_end(source), false);
    }
  }

  size_t after_samples(size_t index) const {
    while (tokens_.starts_sample(index)) index = tokens_.after(index);
    return index;
  }

  // Each window or sample from `first` on joins what is before it, in brackets of its own.
  void open_squares(size_t start, size_t first) {
    for (size_t open = first; tokens_[open].is("["); open = tokens_.after(open)) text_.insert(start, "(");
  }

  void close_squares(size_t first) {
    for (size_t open = first; tokens_[open].is("["); open = tokens_.after(open)) {
      text_.insert(open, fmt::format("JOIN (SELECT) dsms_window_{} ON", ++windows_));
      tokens_.starts_sample(open) ? rewrite_sample(text_, open) : rewrite_window(text_, open);
      text_.insert(open, ")");
    }
  }

  // Where MATCH_RECOGNIZE would be: after the input's alias, and its samples on one side of that.
  size_t pattern_place(size_t after_input) const {
    const size_t alias = after_samples(after_input);
    if (starts_pattern_clause(tokens_, alias)) return alias;
    return alias != after_input ? alias_end(alias) : after_samples(alias_end(alias));
  }

  // The matches have the name of their input, unless they have an alias.
  void pattern(size_t source, size_t clause, bool has_alias) {
    const size_t alias = after_samples(source_end(source));
    const size_t after_alias = alias != clause ? alias_end(alias) : alias;
    const size_t samples = alias != source_end(source) ? source_end(source) : after_alias;
    const bool has_name = alias != after_alias || !tokens_[source].is("(");
    const size_t name = alias != after_alias ? skip_if(alias, "as") : tokens_.after_name(source) - 1;
    const std::string input = has_name ? tokens_[name].text : "events";
    rewrite_pattern_clause(text_, clause, input, [&] {
      open_squares(source, samples);
      plain_source(source);
      text_.insert(alias, has_name ? "" : input);
      text_.copy(alias, after_alias);
      close_squares(samples);
    });
    if (!has_alias) text_.insert(clause, input);
  }

  size_t from_item(size_t start) {
    const size_t source = skip_if(skip_if(start, "lateral"), "only");
    const size_t after_input = source_end(source);
    if (after_input == source) return start;
    const size_t clause = pattern_place(after_input);
    const bool has_pattern = starts_pattern_clause(tokens_, clause);
    if (has_pattern && source != start) throw tokens_.syntax_error(start).hint("MATCH_RECOGNIZE cannot take it.");
    const size_t after_source = has_pattern ? tokens_.after(clause + 1) : after_input;
    const size_t alias = after_squares(after_source);
    const size_t after_alias = alias_end(alias);
    const size_t window = alias != after_source ? after_source : after_alias;
    const bool has_window = tokens_[window].is("[");
    for (const size_t after : {alias, after_alias, after_squares(window)}) {
      if (!starts_pattern_clause(tokens_, after)) continue;
      throw tokens_.syntax_error(after).hint("MATCH_RECOGNIZE follows a stream with no window. WITHIN limits a match.");
    }

    open_squares(start, window);
    text_.copy(start, source);
    has_pattern ? pattern(source, clause, alias != after_alias) : plain_source(source);
    if (!has_window) {
      text_.copy(alias, after_alias);
      return after_alias;
    }
    text_.insert(window, "");
    text_.copy(alias, after_alias);
    close_squares(window);
    return std::max(after_alias, after_squares(window));
  }

  Text& text_;
  const Tokens& tokens_;
  const TokenHook& hook_;
  int windows_ = 0;
};

}  // namespace

void rewrite(Text& text) { rewrite(text, 0, text.tokens().size()); }

void rewrite(Text& text, size_t begin, size_t end, const TokenHook& hook) {
  Rewriter(text, hook).sequence(begin, end, false);
}

}  // namespace dsms::cql
