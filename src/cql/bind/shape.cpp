#include "cql/bind/shape.hpp"

#include <algorithm>

#include "cql/tree/markers.hpp"

extern "C" {
#include <miscadmin.h>
#include <nodes/nodeFuncs.h>
#include <utils/typcache.h>
}

namespace dsms::cql {

namespace {

const TypeCacheEntry* order_of(const Scope& scope, const SortGroupClause* clause) {
  const Node* key = scope.key(clause->tleSortGroupRef);
  return pg::call([&] { return lookup_type_cache(exprType(key), TYPECACHE_LT_OPR | TYPECACHE_GT_OPR); });
}

// Whether the clauses sort by their types' own order.
bool has_default_order(const Scope& scope, const List* clauses) {
  for (const SortGroupClause* clause : pg::Elements<SortGroupClause>(clauses)) {
    if (clause->sortop != order_of(scope, clause)->lt_opr && !is_descending(scope, clause)) return false;
  }
  return true;
}

bool has_set_function(const Scope& scope, const List* clauses) {
  for (const SortGroupClause* clause : pg::Elements<SortGroupClause>(clauses)) {
    if (pg::call(expression_returns_set, scope.key(clause->tleSortGroupRef))) return true;
  }
  return false;
}

// A subquery in an outer join's condition is evaluated for the rows of one side, before the join.
bool has_subquery_on_both_sides(const Scope& scope, const JoinExpr* join) {
  bool found = false;
  walk(scope.flattened(join->quals), [&](Node* node, int /*depth*/) {
    if (!IsA(node, SubLink)) return true;
    found |= side_read(node, join) == Side::kBoth;
    return false;
  });
  return found;
}

const char* reason_in_joins(const Scope& scope, const Node* item) {
  pg::call(check_stack_depth);
  const auto* join = DSMS_NODE_IF(JoinExpr, item);
  if (join == nullptr) return nullptr;
  const bool keeps_right = join->jointype == JOIN_RIGHT || join->jointype == JOIN_FULL;
  if (has_lateral(scope.query, join->rarg) && (keeps_right || !IsA(join->rarg, RangeTblRef))) {
    return "LATERAL on the right of this join";
  }
  if (keeps_right && has_lateral(scope.query, join->larg)) return "LATERAL in a right or full join";
  if (join->jointype != JOIN_INNER && !has_lateral(scope.query, join->rarg) &&
      has_subquery_on_both_sides(scope, join)) {
    return "a subquery that reads both sides of an outer join";
  }
  const char* reason = reason_in_joins(scope, join->larg);
  return reason != nullptr ? reason : reason_in_joins(scope, join->rarg);
}

bool any_aggregate(const Scope& scope, const std::function<bool(const Aggref*)>& test) {
  bool found = false;
  const auto check = [&](Node* node, int depth) {
    if (IsA(node, Aggref) && levels_up(node) == depth) found |= test(castNode(Aggref, node));
    return true;
  };
  walk(scope.targets, check);
  walk(scope.query->havingQual, check);
  return found;
}

bool has_varying_direct_arguments(const Aggref* aggregate) {
  return has_parameters(aggregate->aggdirectargs) || has_subquery(aggregate->aggdirectargs);
}

}  // namespace

const char* reason_for_general(const Scope& scope, Independence& independence) {
  const Query* query = scope.query;
  for (const CommonTableExpr* cte : pg::Elements<CommonTableExpr>(query->cteList)) {
    if (!independence.holds(cte, scope.level)) return "a correlated CTE";
  }
  for (const Node* item : pg::Elements<Node>(query->jointree->fromlist)) {
    if (const char* reason = reason_in_joins(scope, item)) return reason;
  }
  for (const Node* count : {query->limitCount, query->limitOffset}) {
    if (has_subquery(count) || has_parameters(count)) return "a LIMIT or OFFSET that is not constant";
  }
  bool has_own_order = !has_default_order(scope, query->sortClause);
  bool has_sets_in_keys = has_set_function(scope, query->groupClause);
  for (const WindowClause* window : pg::Elements<WindowClause>(query->windowClause)) {
    for (const Node* offset : {window->startOffset, window->endOffset}) {
      if (has_subquery(offset) || has_parameters(offset)) return "a frame that is not constant";
    }
    has_own_order |= !has_default_order(scope, window->orderClause);
    has_sets_in_keys |=
        has_set_function(scope, window->partitionClause) || has_set_function(scope, window->orderClause);
  }
  if (has_own_order) return "ORDER BY with USING";
  if (has_sets_in_keys) return "a set-returning function as a key";
  // With no rows, there is none to take such an argument from.
  if (is_total(query) && any_aggregate(scope, has_varying_direct_arguments)) return "this ordered-set aggregate";
  if (query->groupingSets != NIL && any_aggregate(scope, std::not_fn(is_native)))
    return "grouping sets of these aggregates";
  return nullptr;
}

bool has_lateral(const Query* query, const Node* item) {
  return std::ranges::any_of(ranges_in(item), [&](int index) { return range_entry(query, index)->lateral; });
}

const FuncExpr* longest_prefix_of(const JoinExpr* join) {
  for (Node* term : terms_of(join->quals)) {
    if (marker_of(term) == Marker::kLongestPrefix) return castNode(FuncExpr, term);
  }
  return nullptr;
}

Side side_read(Node* flattened, const JoinExpr* join) {
  const std::set<int> right = ranges_in(join->rarg);
  const std::set<int> read = ranges_read(flattened);
  if (std::ranges::none_of(read, [&](int index) { return right.contains(index); })) return Side::kLeft;
  return std::ranges::includes(right, read) ? Side::kRight : Side::kBoth;
}

bool is_total(const Query* query) {
  return is_grouped(query) && query->groupClause == NIL && query->groupingSets == NIL;
}

bool is_descending(const Scope& scope, const SortGroupClause* clause) {
  return clause->sortop == order_of(scope, clause)->gt_opr;
}

}  // namespace dsms::cql
