// What stands in the brackets after PATTERN.
#pragma once

#include "cql/tree/tokens.hpp"
#include "engine/pattern/automaton.hpp"

namespace dsms::cql {

struct RowPattern {
  engine::PatternTerm term;
  std::vector<std::string> variables;  // in order of first mention
};

RowPattern parse_pattern(const Tokens& tokens, size_t begin, size_t end);

}  // namespace dsms::cql
