// Which queries the native operators can run.
#pragma once

#include "cql/bind/scope.hpp"
#include "cql/tree/references.hpp"

namespace dsms::cql {

// Names what makes this level of the query take the general operator as a whole, or gives nullptr.
const char* reason_for_general(const Scope& scope, Independence& independence);

// Whether an item in FROM reads what comes before it.
bool has_lateral(const Query* query, const Node* item);
// The call of dsms.longest_prefix among the terms of the join's condition.
const FuncExpr* longest_prefix_of(const JoinExpr* join);
// For a part of the join's condition. One that reads neither side counts as left.
enum class Side : uint8_t { kLeft, kRight, kBoth };
Side side_read(Node* flattened, const JoinExpr* join);

// Whether it aggregates with no GROUP BY.
bool is_total(const Query* query);
bool is_descending(const Scope& scope, const SortGroupClause* clause);

}  // namespace dsms::cql
