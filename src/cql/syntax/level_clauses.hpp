// The syntax of SELECT CONTINUOUS and PERIODIC: where its clauses lie among the tokens.
#pragma once

#include "cql/tree/tokens.hpp"

namespace dsms::cql {

// DESCENDANTS(members, level) [WHEN condition]
struct Descendants {
  Span members;
  Span level;
  Span condition;
};

struct LevelClauses {
  size_t mode = 0;  // CONTINUOUS or PERIODIC
  std::vector<Span> items;
  Span stream;  // its name
  std::optional<size_t> alias;
  Span history;
  Span joins;  // the rest of FROM
  Span where;
  std::vector<Span> group_by;
  std::vector<Descendants> drilldowns;
  Span having;
};

// Whether the word after this SELECT is one of the two, and no column or function of that name.
bool starts_level_select(const Tokens& tokens, size_t select);
LevelClauses read_level_clauses(const Tokens& tokens, Span select);

}  // namespace dsms::cql
