#include "cql/syntax/level_sources.hpp"

#include <fmt/ranges.h>

#include <set>

#include "pg/values.hpp"

namespace dsms::cql {

namespace {

std::string members_alias(const Dimension& table) { return pg::quoted(table.name + "_members"); }

// The join's columns are named so that they take no name that the query uses.
std::string joined_column(const Level& level) { return pg::quoted("its_" + level.name); }

// The path is worked out once for each row of the table, and saves hashing each level for each reading.
std::string join_with_members(const Dimension& table, const Cube& cube) {
  const Hierarchy& hierarchy = *table.hierarchy;
  std::vector<std::string> names;
  std::string columns = pg::quoted(hierarchy.levels[0].name) + " AS dsms_key";
  for (const Level* level : levels_looked_up(table)) {
    names.push_back(pg::quoted(level->name));
    columns += fmt::format(", {} AS {}", names.back(), joined_column(*level));
  }
  if (names.size() > 1) columns += fmt::format(", ROW({})::text AS dsms_path", fmt::join(names, ", "));
  const std::string alias = members_alias(table);
  return fmt::format("LEFT JOIN (SELECT {} FROM {} WHERE done_before IS NULL) {} ON ", columns,
                     pg::qualified_name(hierarchy.view), alias) +
         fmt::format(
             fmt::runtime(hierarchy.matches_networks() ? "dsms.longest_prefix({}, {}.dsms_key)" : "{} = {}.dsms_key"),
             cube.column(table.column), alias);
}

std::string value_of(const Level& level, const Cube& cube) {
  const Dimension& dimension = *level.dimension;
  if (dimension.kind == Dimension::Kind::kTime) {
    return fmt::format("date_trunc('{}', {})", level.name, cube.column(dimension.column));
  }
  if (&level == &dimension.levels.back()) return pg::literal(kTopLevel) + "::text";
  if (level.height == 0 && !dimension.hierarchy->matches_networks()) return level.sql;
  if (!dimension.is_joined) return null_field_of(dimension.hierarchy->view, level.name);
  return members_alias(dimension) + "." + joined_column(level);
}

void write_levels(Text& text, const Dimension& dimension, const Cube& cube) {
  const size_t token = dimension.first_use().value();
  if (dimension.kind == Dimension::Kind::kTable && dimension.is_joined && !levels_looked_up(dimension).empty()) {
    text.insert(token, join_with_members(dimension, cube));
  }
  std::vector<std::string> columns;
  for (const Level& level : dimension.levels) {
    if (level.first_use) columns.push_back(value_of(level, cube) + " AS " + pg::quoted(level.column));
  }
  text.insert(token,
              fmt::format("CROSS JOIN LATERAL (SELECT {}) {}", fmt::join(columns, ", "), pg::quoted(dimension.name)));
}

// The table needs only these.
std::set<std::string> columns_read(const Tokens& tokens, const LevelClauses& clauses, Span select, Cube& cube) {
  std::set<std::string> names = {pg::quoted(cube.time().column)};
  for (size_t token = select.begin; token < select.end; ++token) {
    if (token >= clauses.stream.begin && token < clauses.history.end) continue;
    const Column* column = tokens[token].is_word() ? cube.column_at(token).first : nullptr;
    if (column != nullptr) names.insert(pg::quoted(column->name));
  }
  for (const Dimension& dimension : cube.dimensions()) {
    if (dimension.first_use()) names.insert(pg::quoted(dimension.column));
  }
  return names;
}

// The stream of one row, in the first instant, meets the table as it is then.
void write_with_history(Text& text, const LevelClauses& clauses, Span select, Cube& cube, const RewriteSpan& rewrite) {
  const std::set<std::string> names = columns_read(text.tokens(), clauses, select, cube);
  const auto [stream, after_stream] = clauses.stream;
  const size_t table = clauses.history.begin;
  text.insert(stream, fmt::format("(SELECT {} FROM", fmt::join(names, ", ")));
  text.copy(stream, after_stream);
  text.insert(table, fmt::format("UNION ALL SELECT history.{} FROM (SELECT * FROM (SELECT true AS begun FROM",
                                 fmt::join(names, ", history.")));
  text.copy(stream, after_stream);
  text.insert(table, "HAVING true) istream WHERE dsms.istream()) dsms_start JOIN");
  rewrite(clauses.history);
  text.insert(table, fmt::format("history ON history.{} < dsms_start.instant)", pg::quoted(cube.time().column)));
}

}  // namespace

std::vector<const Level*> levels_looked_up(const Dimension& table) {
  std::vector<const Level*> levels;
  for (const Level& level : table.levels) {
    const bool is_known = level.height == 0 ? !table.hierarchy->matches_networks() : &level == &table.levels.back();
    if (level.first_use && !is_known) levels.push_back(&level);
  }
  return levels;
}

std::optional<std::string> path_of(const Dimension& table) {
  const std::vector<const Level*> levels = levels_looked_up(table);
  if (levels.empty() || !table.is_joined) return std::nullopt;
  return levels.size() == 1 ? levels[0]->sql : members_alias(table) + ".dsms_path";
}

void write_sources(Text& text, const LevelClauses& clauses, Span select, Cube& cube, const RewriteSpan& rewrite) {
  if (clauses.history.empty()) {
    text.copy(clauses.stream.begin, clauses.stream.end);
  } else {
    write_with_history(text, clauses, select, cube, rewrite);
  }
  text.insert(clauses.alias.value_or(clauses.stream.begin), pg::quoted(cube.alias()));
  for (const Dimension& dimension : cube.dimensions()) {
    if (dimension.kind != Dimension::Kind::kAddress && dimension.first_use()) write_levels(text, dimension, cube);
  }
}

}  // namespace dsms::cql
