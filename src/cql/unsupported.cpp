#include "cql/inspect.hpp"

extern "C" {
#include <miscadmin.h>
#include <nodes/nodeFuncs.h>
}

namespace dsms::cql {

namespace {

constexpr const char* kUseOnOutput = "Register the query without it, and apply it when you read the query's table.";

bool has_only_unions(const Node* node) {
  pg::call(check_stack_depth);
  const auto* set = DSMS_NODE_IF(SetOperationStmt, node);
  return set == nullptr || (set->op == SETOP_UNION && has_only_unions(set->larg) && has_only_unions(set->rarg));
}

void refuse_unsupported(const RangeTblEntry* entry, const Origin& origin) {
  constexpr const char* kUseTable = "Put the rows in a table, and join with that.";
  if (entry->rtekind == RTE_FUNCTION) {
    throw origin.at(location_of(linitial_node(RangeTblFunction, entry->functions)->funcexpr),
                    unsupported("a function in FROM", kUseTable));
  }
  if (entry->rtekind == RTE_TABLEFUNC) {
    throw origin.at(location_of(entry->tablefunc), unsupported("a function in FROM", kUseTable));
  }
  if (entry->rtekind == RTE_VALUES) throw origin.at_keyword({"values"}, unsupported("VALUES", kUseTable));
  if (entry->lateral) throw origin.at_keyword({"lateral"}, unsupported("LATERAL", "Write it as a join."));
}

}  // namespace

pg::Error unsupported(const std::string& what, const std::string& hint) {
  return pg::Error(ERRCODE_FEATURE_NOT_SUPPORTED, what + " is not supported in a continuous query").hint(hint);
}

void refuse_unsupported(const Query* query, const Origin& origin) {
  if (query->hasRecursive) {
    throw origin.at_keyword({"recursive"}, unsupported("WITH RECURSIVE", "Write out a fixed number of joins."));
  }
  if (query->rowMarks != NIL) {
    throw origin.at_keyword({"update", "share"}, unsupported("locking rows", "Leave out the FOR clause."));
  }
  if (query->limitCount != nullptr || query->limitOffset != nullptr) {
    throw origin.at_keyword({"limit", "offset", "fetch"}, unsupported("LIMIT or OFFSET", kUseOnOutput));
  }
  if (query->hasDistinctOn) throw origin.at_keyword({"distinct"}, unsupported("DISTINCT ON", kUseOnOutput));
  if (query->groupingSets != NIL) {
    throw origin.at(location_of(query->groupingSets),
                    unsupported("a grouping set", "Write a GROUP BY for each set, and join them with UNION ALL."));
  }
  if (!has_only_unions(query->setOperations)) {
    throw origin.at_keyword({"except", "intersect"}, unsupported("EXCEPT or INTERSECT", "Write it as a join."));
  }
  for (const RangeTblEntry* entry : pg::Elements<RangeTblEntry>(query->rtable)) refuse_unsupported(entry, origin);
}

void refuse_unsupported(const Node* expression, const Origin& origin) {
  const auto refuse = [&](const char* what, const char* hint) {
    throw origin.at(location_of(expression), unsupported(what, hint));
  };
  if (IsA(expression, SubLink)) refuse("a subquery in an expression", "Move it to FROM, and join with it.");
  if (IsA(expression, WindowFunc)) refuse("a window function", kUseOnOutput);
  if (IsA(expression, GroupingFunc)) refuse("GROUPING", "Without grouping sets it is always 0.");
  const auto* function = DSMS_NODE_IF(FuncExpr, expression);
  const auto* operation = DSMS_NODE_IF(OpExpr, expression);
  if ((function != nullptr && function->funcretset) || (operation != nullptr && operation->opretset)) {
    refuse("a set-returning function", kUseOnOutput);
  }
}

}  // namespace dsms::cql
