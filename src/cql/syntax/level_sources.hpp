// The items in FROM that give each reading its members.
#pragma once

#include "cql/syntax/cube.hpp"
#include "cql/syntax/level_clauses.hpp"
#include "cql/tree/text.hpp"

namespace dsms::cql {

// Appends the SQL for some tokens of CQL, which have SQL's names only.
using RewriteSpan = std::function<void(Span)>;

// The stream, with its history, joined to the levels that are used.
void write_sources(Text& text, const LevelClauses& clauses, Span select, Cube& cube, const RewriteSpan& rewrite);

// Those of the used levels that only the table knows.
std::vector<const Level*> levels_looked_up(const Dimension& table);
// What tells all of a reading's members in a table's hierarchy, if they come from a join.
std::optional<std::string> path_of(const Dimension& table);

}  // namespace dsms::cql
