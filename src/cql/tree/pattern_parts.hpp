// Finds the parts of MATCH_RECOGNIZE in an analysed query. cql/syntax/rewrite_pattern.hpp shows their form.
#pragma once

#include "cql/tree/markers.hpp"

namespace dsms::cql {

// A call of dsms.cql_pattern or dsms.cql_match.
struct PatternPart {
  std::string kind;
  std::string name;
  Node* offset = nullptr;  // only dsms.cql_match has one
  Node* value = nullptr;
  int location = -1;
};

// Nothing if the node is no such call, or has been written by hand in another form.
std::optional<PatternPart> part_of(const Node* node, Marker marker);

// Whether the query stands for MATCH_RECOGNIZE.
bool is_pattern(const Query* query);

// The aggregate that a subquery stands for, as one of the query round it; or nullptr.
Aggref* pattern_aggregate_of(const Node* node);

// nullptr unless the expression is a constant of that type, and not NULL.
const Const* constant_of(Node* expression, Oid type);
std::optional<std::string> text_of(const Node* expression);

}  // namespace dsms::cql
