#include "cql/tree/references.hpp"

#include "cql/tree/markers.hpp"

extern "C" {
#include <rewrite/rewriteManip.h>
}

namespace dsms::cql {

std::optional<int> levels_up(const Node* node) {
  if (const auto* column = DSMS_NODE_IF(Var, node)) return column->varlevelsup;
  if (const auto* aggregate = DSMS_NODE_IF(Aggref, node)) return aggregate->agglevelsup;
  if (const auto* grouping = DSMS_NODE_IF(GroupingFunc, node)) return grouping->agglevelsup;
  if (const Var* stream = instant_source(node)) return stream->varlevelsup;
  return std::nullopt;
}

Node* moved_down(const Node* node, int levels) {
  Node* copy = copy_of(node);
  if (levels != 0) pg::call(IncrementVarSublevelsUp, copy, levels, 0);
  return copy;
}

bool is_parameter(const Node* node) {
  const auto* parameter = DSMS_NODE_IF(Param, node);
  return parameter != nullptr && parameter->paramkind == PARAM_EXTERN;
}

bool has_parameters(const void* tree) { return contains(tree, is_parameter); }

bool has_subquery(const void* tree) {
  return contains(tree, [](const Node* node) { return IsA(node, SubLink); });
}

bool is_outer_value(const Node* node, int depth) { return is_parameter(node) || levels_up(node) == depth; }

std::set<int> ranges_read(Node* expression) {
  std::set<int> ranges;
  walk(expression, [&](Node* node, int depth) {
    if (IsA(node, Var) && levels_up(node) == depth) ranges.insert(castNode(Var, node)->varno);
    return true;
  });
  return ranges;
}

std::set<int> ranges_in(const Node* item) {
  std::set<int> ranges;
  walk(item, [&](Node* node, int depth) {
    if (const auto* reference = DSMS_NODE_IF(RangeTblRef, node)) ranges.insert(reference->rtindex);
    return depth == 0 && !IsA(node, Query);
  });
  return ranges;
}

bool Independence::holds(const CommonTableExpr* cte, const CteLevel& owner) {
  if (const auto found = ctes_.find(cte); found != ctes_.end()) return found->second;
  const bool result = holds(castNode(Query, cte->ctequery), &owner, cte->ctename);
  return ctes_[cte] = result;
}

bool Independence::holds(const Query* query, const CteLevel* outer, const char* own_name) {
  bool result = true;
  walk(query, [&](Node* node, int depth) {
    if (is_parameter(node) || levels_up(node) >= depth) result = false;
    const auto* entry = DSMS_NODE_IF(RangeTblEntry, node);
    if (result && entry != nullptr && entry->rtekind == RTE_CTE && static_cast<int>(entry->ctelevelsup) >= depth) {
      const CteLevel& owner = outer->above(entry->ctelevelsup - depth);
      result = entry->self_reference ? own_name != nullptr && strcmp(own_name, entry->ctename) == 0
                                     : holds(owner.find(entry->ctename), owner);
    }
    return result;
  });
  return result;
}

}  // namespace dsms::cql
