#include "cql/syntax/rewrite_levels.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "cql/syntax/level_axes.hpp"
#include "pg/values.hpp"

extern "C" {
#include <catalog/namespace.h>
#include <nodes/makefuncs.h>
}

namespace dsms::cql {

namespace {

Oid relation_named(const Tokens& tokens, Span name) {
  List* parts = NIL;
  for (size_t token = name.begin; token < name.end; token += 2) {
    const std::string part = identifier_at(tokens, token);
    parts = pg::call([&] { return lappend(parts, makeString(pstrdup(part.c_str()))); });
  }
  try {
    return pg::call([&] { return RangeVarGetRelid(makeRangeVarFromNameList(parts), AccessShareLock, false); });
  } catch (pg::Error& error) {
    throw error.cursor(tokens.cql(), character_position(tokens.cql(), tokens[name.begin].offset));
  }
}

Oid stream_named(const Tokens& tokens, Span name) {
  const Oid relation = relation_named(tokens, name);
  if (is_named_stream(relation)) return relation;
  throw tokens
      .error_at(name.begin, ERRCODE_WRONG_OBJECT_TYPE, fmt::format("\"{}\" is not a stream", pg::name_of(relation)))
      .hint("To count a table's rows with those of a stream, write FROM stream WITH HISTORY table.");
}

// The one type of the axis' members, or else one that they can all be written in.
std::string cast_for(const Axis& axis) {
  const auto differs = [&](const Stratum& stratum) { return stratum.level->type != axis.strata[0].level->type; };
  if (std::ranges::none_of(axis.strata, differs) || axis.dimension->kind == Dimension::Kind::kAddress) return "";
  return "::text";
}

class LevelWriter {
 public:
  LevelWriter(Text& text, Span select, const RewriteSpan& rewrite)
      : text_(text),
        tokens_(text.tokens()),
        rewrite_(rewrite),
        select_(select),
        clauses_(read_level_clauses(tokens_, select)),
        cube_(tokens_, stream_named(tokens_, clauses_.stream),
              identifier_at(tokens_, clauses_.alias.value_or(clauses_.stream.end - 1))),
        found_(find_axes(tokens_, clauses_, cube_)) {}

  void write(const RewriteSpan& rewrite_from) {
    // A punctuation is of the finest level.
    for (const Axis& axis : found_.axes) {
      if (axis.dimension->kind == Dimension::Kind::kTable) Cube::use(axis.dimension->levels[0], axis.strata[0].token);
    }
    put("(SELECT * FROM (SELECT");
    write_select_list();
    put("FROM");
    write_sources(text_, clauses_, select_, cube_, rewrite_);
    rewrite_from(clauses_.joins);
    write_where();
    write_group_by();
    put("HAVING true");
    for (const auto& [anchor, condition] : conditions_) {
      text_.insert(condition.begin, fmt::format("AND dsms.cql_drilldown({}, true AND", anchor));
      write_value(condition);
      put(")");
    }
    write_term(clauses_.having);
    put(fmt::format(") {0} WHERE dsms.{0}())", tokens_[clauses_.mode].folded));
  }

 private:
  void put(std::string_view sql) { text_.insert(clauses_.mode, sql); }

  std::string column_of(const Axis& axis) const {
    return axis.alias ? identifier_at(tokens_, *axis.alias) : axis.dimension->name;
  }

  std::string level_name_of(const Axis& axis) const {
    return fmt::format("dsms.cql_level_name({})", &axis - found_.axes.data());
  }

  // The result's own columns can be read by name, where that names nothing else.
  std::optional<std::string> result_column_at(size_t token) const {
    if (!cube_.may_be_value(token) || tokens_[token + 1].is(".") || cube_.column_at(token).first != nullptr) {
      return std::nullopt;
    }
    for (const Axis& axis : found_.axes) {
      if (identifier_at(tokens_, token) == column_of(axis) + "_level") return level_name_of(axis);
    }
    return std::nullopt;
  }

  // Subqueries have scopes of their own, so PostgreSQL must resolve the names in them.
  void write_tokens(Span span) {
    for (size_t token = span.begin; token < span.end;) {
      const std::optional<Mention> mention = cube_.mention_at(token);
      size_t next = mention ? mention->end : token + 1;
      if (tokens_[token].is("(") && tokens_.starts_query(next)) {
        next = tokens_[token].partner + 1;
        rewrite_({token, next});
      } else if (mention && !mention->is_sql) {
        text_.insert(token, mention->level->sql);
      } else if (const std::optional<std::string> column = mention ? std::nullopt : result_column_at(token)) {
        text_.insert(token, *column);
      } else {
        text_.copy(token, next);
      }
      token = next;
    }
  }

  void write_value(Span span) {
    text_.insert(span.begin, "(");
    write_tokens(span);
    text_.insert(span.end, ")");
  }

  void write_term(Span condition) {
    if (condition.empty()) return;
    put("AND");
    write_value(condition);
  }

  void write_columns(const Axis& axis) {
    std::string member = axis.strata[0].level->sql;
    if (axis.strata.size() > 1) {
      member = "CASE " + level_name_of(axis);
      for (const Stratum& stratum : axis.strata) {
        const Level& level = *stratum.level;
        member += fmt::format(" WHEN {} THEN {}{}", pg::literal(level.name), level.sql, cast_for(axis));
      }
      member += " END";
    }
    const std::string name = column_of(axis);
    text_.insert(axis.strata[0].token, fmt::format("{} AS {}, {} AS {}", member, pg::quoted(name), level_name_of(axis),
                                                   pg::quoted(name + "_level")));
  }

  void write_select_list() {
    const char* separator = "";
    for (size_t place = 0; place < found_.items.size(); ++place) {
      const auto axis = std::ranges::find(found_.axes, std::optional(place), &Axis::item);
      if (found_.items[place].kind == Item::Kind::kLevel && axis == found_.axes.end()) continue;
      text_.insert(clauses_.items[place].begin - 1, std::exchange(separator, ","));
      axis != found_.axes.end() ? write_columns(*axis) : write_tokens(clauses_.items[place]);
    }
    for (const Axis& axis : found_.axes) {
      if (axis.item) continue;
      put(",");
      write_columns(axis);
    }
  }

  void write_choice(const std::vector<Members>& under) {
    if (std::ranges::any_of(under, &Members::is_all)) return put("true");
    put("(false");
    for (const auto& [level, literal, condition] : under) {
      put("OR");
      if (literal.empty()) {
        write_value(condition);
        continue;
      }
      const bool is_time = level->dimension->kind == Dimension::Kind::kTime;
      text_.insert(literal.begin, level->sql + (is_time ? fmt::format(" = date_trunc('{}',", level->name) : " = ("));
      text_.copy(literal.begin, literal.end);
      text_.insert(literal.begin, is_time ? "::timestamptz)" : ")");
    }
    put(")");
  }

  // The first key is the one that closes the rows.
  void write_keys(const Level& closing, const Level& level) {
    std::string sql;
    const auto add = [&](const Level& key) {
      sql += ", " + key.sql;
      if (std::ranges::count(keys_, &key) == 0) keys_.push_back(&key);
    };
    add(closing);
    for (const Level& other : level.dimension->levels) {
      const bool is_read = &other == &level || (found_.attributes.contains(&other) && level.is_under(other));
      if (is_read && &other != &closing) add(other);
    }
    put(sql + ")");
    ++strata_;
  }

  void write_stratum(const Axis& axis, const Stratum& stratum) {
    const auto open = [&](const std::string& name, const std::string& anchor) {
      text_.insert(stratum.token,
                   fmt::format("AND dsms.cql_level({}, {}, {},", &axis - found_.axes.data(), name, anchor));
    };
    const Level& level = *stratum.level;
    if (stratum.when.empty()) {
      open(pg::literal(level.name), "NULL");
      write_choice(stratum.under);
      return write_keys(level, level);
    }
    const Level& upper = *stratum.under[0].level;
    conditions_.emplace_back(strata_, stratum.when);
    open("NULL", "NULL");
    put("true");
    write_keys(upper, upper);
    open(pg::literal(level.name), std::to_string(conditions_.back().first));
    write_choice(stratum.under);
    // What is given anyway must not be given twice.
    for (const Stratum& other : axis.strata) {
      if (other.level != &level || &other == &stratum) continue;
      put("AND");
      write_choice(other.under);
      put("IS NOT TRUE");
    }
    write_keys(upper, level);
  }

  void write_members(const Axis& axis, std::vector<const Level*> keys) {
    const Dimension& table = *axis.dimension;
    for (const Level* level : table.is_joined ? std::vector<const Level*>() : levels_looked_up(table)) {
      put(fmt::format("AND dsms.cql_ancestor({})", level->sql));
      if (std::ranges::count(keys, level) == 0) keys.push_back(level);
    }
    const Level& finest = table.levels[0];
    std::string columns = fmt::format("{}::{}", pg::quoted(finest.name), type_name(finest.type));
    std::string values = finest.sql;
    for (const Level* key : keys) {
      if (key == &finest) continue;
      columns += ", " + (key == &table.levels.back() ? pg::literal(kTopLevel) + "::text" : pg::quoted(key->name));
      values += ", " + key->sql;
    }
    text_.insert(axis.strata[0].token,
                 fmt::format("AND dsms.cql_members({}, EXISTS (SELECT done_before, since, {} FROM {}), {})",
                             &axis - found_.axes.data(), columns, pg::qualified_name(table.hierarchy->view), values));
  }

  // Says what the keys are, and which few values determine them all.
  void describe_keys(const Axis& axis) {
    Dimension& dimension = *axis.dimension;
    std::vector<const Level*> keys = keys_;
    std::erase_if(keys, [&](const Level* key) { return key->dimension != &dimension; });
    const auto add_leaf = [&](const std::string& sql) { put(fmt::format("AND dsms.cql_leaf({})", sql)); };
    if (dimension.kind == Dimension::Kind::kTable) {
      write_members(axis, keys);
      if (std::ranges::count(keys, &dimension.levels[0]) > 0) add_leaf(dimension.levels[0].sql);
      if (const std::optional<std::string> path = path_of(dimension)) add_leaf(*path);
      return;
    }
    for (const Level* key : keys) {
      if (dimension.kind == Dimension::Kind::kTime) {
        put(fmt::format("AND dsms.cql_period({}, '{}')", key->sql, key->name));
      } else if (std::ranges::none_of(keys, [&](const Level* other) { return other->is_under(*key); })) {
        add_leaf(key->sql);
      }
    }
  }

  void write_where() {
    const Dimension& time = cube_.time();
    put(fmt::format("WHERE dsms.cql_time({}, {}, {})", cube_.column(time.column),
                    time.hierarchy ? pg::literal(pg::duration_text(time.hierarchy->lateness.value())) : "NULL",
                    !clauses_.history.empty()));
    for (const Axis& axis : found_.axes) {
      for (const Stratum& stratum : axis.strata) write_stratum(axis, stratum);
      describe_keys(axis);
    }
    write_term(clauses_.where);
  }

  void write_group_by() {
    const char* separator = "GROUP BY";
    for (const Level* key : keys_) put(fmt::format("{} {}", std::exchange(separator, ","), key->sql));
    std::vector<Span> own = clauses_.group_by;
    for (const Item& item : found_.items) {
      if (item.kind == Item::Kind::kColumn && !result_column_at(item.value.begin)) own.push_back(item.value);
    }
    for (const Span key : own) {
      put(std::exchange(separator, ","));
      write_tokens(key);
    }
  }

  Text& text_;
  const Tokens& tokens_;
  const RewriteSpan& rewrite_;
  Span select_;
  LevelClauses clauses_;
  Cube cube_;
  Axes found_;
  std::vector<const Level*> keys_;
  size_t strata_ = 0;                                // calls of dsms.cql_level so far
  std::vector<std::pair<size_t, Span>> conditions_;  // with the number of the call that each is about
};

}  // namespace

void rewrite_levels(Text& text, Span select, const RewriteSpan& rewrite, const RewriteSpan& rewrite_from) {
  LevelWriter(text, select, rewrite).write(rewrite_from);
}

}  // namespace dsms::cql
