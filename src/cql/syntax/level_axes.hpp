// Which levels of which dimensions a query gives rows for.
#pragma once

#include <set>

#include "cql/syntax/cube.hpp"
#include "cql/syntax/level_clauses.hpp"

namespace dsms::cql {

// Some members of a level: all, the one that a literal names, or those that pass a condition.
struct Members {
  Level* level = nullptr;
  Span literal{};
  Span condition{};

  bool is_all() const { return literal.empty() && condition.empty(); }
};

// The rows of one level, under any of these members.
struct Stratum {
  Level* level = nullptr;
  size_t token = 0;
  std::vector<Members> under{};
  Span when{};  // then there is just one entry in `under`, on whose members this must hold
};

// A dimension that has columns in the result.
struct Axis {
  Dimension* dimension = nullptr;
  std::vector<Stratum> strata{};
  std::optional<size_t> item{};   // its place in the select list
  std::optional<size_t> alias{};  // a token
};

// An item of the select list.
struct Item {
  Span value;  // without the alias, if the kind is not kOther
  enum class Kind : uint8_t { kLevel, kColumn, kOther } kind = Kind::kOther;
};

struct Axes {
  std::vector<Axis> axes;
  std::vector<Item> items;
  // The levels that are read of the result's rows, outside aggregates. Finer rows are grouped by them too.
  std::set<const Level*> attributes;
};

// Also notes in the cube each level that the query uses.
Axes find_axes(const Tokens& tokens, const LevelClauses& clauses, Cube& cube);

}  // namespace dsms::cql
