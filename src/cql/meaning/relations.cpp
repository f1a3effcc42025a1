#include "cql/meaning/relations.hpp"

#include "cql/meaning/window_functions.hpp"
#include "cql/tree/markers.hpp"
#include "cql/tree/pattern_parts.hpp"
#include "cql/tree/references.hpp"
#include "pg/version.hpp"

extern "C" {
#include <access/relation.h>
#include <miscadmin.h>
#include <rewrite/rewriteHandler.h>
#include <utils/rel.h>
#include <utils/typcache.h>
}

namespace dsms::cql {

namespace {

using Kind = RelationInfo::Kind;

RelationInfo look_up(Oid oid) {
  RelationInfo info;
  pg::call([&] {
    Relation relation = relation_open(oid, AccessShareLock);
    if (relation->rd_rel->relkind == RELKIND_VIEW) {
      info.kind = Kind::kView;
      info.definition = static_cast<Query*>(copyObjectImpl(get_view_query(relation)));
      info.owner = relation->rd_rel->relowner;
      info.security_barrier = RelationIsSecurityView(relation);
      info.security_invoker = RelationHasSecurityInvoker(relation);
      AcquireRewriteLocks(info.definition, true, false);
    }
    relation_close(relation, NoLock);
  });
  if (info.kind == Kind::kView) {
    info.definition = in_common_shape(info.definition);
  } else if (const auto stream = pg::find_stream(oid)) {
    info.kind = Kind::kStream;
    info.time_column = stream->time_column;
  } else {
    info.query = pg::find_query(oid);
    if (info.query) info.kind = info.query->is_stream ? Kind::kStreamQuery : Kind::kRelationQuery;
  }
  return info;
}

bool takes_rows_one_by_one(const Query* query) {
  return !is_grouped(query) && query->distinctClause == NIL && !is_limited(query);
}

}  // namespace

const RelationInfo& Relations::operator[](Oid relation) {
  const auto found = relations_.find(relation);
  return found != relations_.end() ? found->second : relations_.emplace(relation, look_up(relation)).first->second;
}

bool Relations::gives_stream(const Query* query, const CteLevel* outer) {
  if (const auto found = streams_.find(query); found != streams_.end()) return found->second;
  const CteLevel level{query->cteList, outer};
  const Node* rows = query->setOperations != nullptr ? query->setOperations : as_node(query->jointree);
  const bool is_stream = takes_rows_one_by_one(query) &&
                         (operator_of(query) != Marker::kNone || gives_stream(query, rows, level)) &&
                         has_only_running_calls(query, level);
  streams_.emplace(query, is_stream);
  return is_stream;
}

bool Relations::gives_stream(const RangeTblEntry* entry, const CteLevel& level) {
  if (entry->rtekind == RTE_SUBQUERY) return !entry->lateral && gives_stream(entry->subquery, &level);
  if (entry->rtekind == RTE_CTE && !entry->self_reference) {
    const CteLevel& owner = level.above(entry->ctelevelsup);
    const CommonTableExpr* cte = owner.find(entry->ctename);
    return !cte->cterecursive && gives_stream(castNode(Query, cte->ctequery), &owner);
  }
  if (entry->rtekind != RTE_RELATION) return false;
  const RelationInfo& relation = (*this)[entry->relid];
  if (relation.kind == Kind::kView) return gives_stream(relation.definition, nullptr);
  return relation.kind == Kind::kStream || relation.kind == Kind::kStreamQuery;
}

bool Relations::gives_stream(const Query* query, const Node* item, const CteLevel& level) {
  return streams_in(query, item, level) == Streams::kOne;
}

bool Relations::has_only_running_calls(const Query* query, const CteLevel& level) {
  for (const WindowClause* window : pg::Elements<WindowClause>(query->windowClause)) {
    for (const WindowFunc* call : calls_over(window, query->targetList)) {
      if (list_length(window->orderClause) != 1 || !(running_call(call, window) || hosted_call(call, window)))
        return false;
      SortGroupClause* order = linitial_node(SortGroupClause, window->orderClause);
      Node* key = pg::call(get_sortgroupclause_expr, order, query->targetList);
      const bool ascends =
          order->sortop == pg::call([&] { return lookup_type_cache(exprType(key), TYPECACHE_LT_OPR)->lt_opr; });
      if (!ascends || (instant_source(key) == nullptr && !is_time(query, key, level))) return false;
    }
  }
  return true;
}

bool Relations::is_time(const Query* query, Node* value, const CteLevel& level) {
  const auto* column = DSMS_NODE_IF(Var, pg::call(pg::flatten_aliases, const_cast<Query*>(query), value));
  if (column == nullptr || column->varlevelsup != 0 || column->varattno <= 0) return false;
  // A stream that has a window is a relation.
  const auto is_windowed = [&](const Node* node) {
    const auto* join = DSMS_NODE_IF(JoinExpr, node);
    return join != nullptr && window_of(query, join) != nullptr && ranges_in(node).contains(column->varno);
  };
  bool has_window = false;
  walk(query->jointree, [&](Node* node, int /*depth*/) {
    has_window |= is_windowed(node);
    return !IsA(node, Query);
  });
  const RangeTblEntry* entry = range_entry(query, column->varno);
  if (has_window || !gives_stream(entry, level)) return false;
  if (entry->rtekind == RTE_SUBQUERY) return gives_time(entry->subquery, column->varattno, &level);
  if (entry->rtekind == RTE_CTE) {
    const CteLevel& owner = level.above(entry->ctelevelsup);
    return gives_time(castNode(Query, owner.find(entry->ctename)->ctequery), column->varattno, &owner);
  }
  const RelationInfo& relation = (*this)[entry->relid];
  return relation.kind == Kind::kView ? gives_time(relation.definition, column->varattno, nullptr)
                                      : relation.time_column == column->varattno;
}

bool Relations::gives_time(const Query* query, int column, const CteLevel* outer) {
  pg::call(check_stack_depth);
  if (const auto found = times_.find({query, column}); found != times_.end()) return found->second;
  const CteLevel level{query->cteList, outer};
  bool result = operator_of(query) == Marker::kNone && !is_pattern(query);
  if (query->setOperations == nullptr) {
    result = result && is_time(query, as_node(output_columns(query).at(column - 1)->expr), level);
  }
  for (const int operand : ranges_in(query->setOperations)) {
    result = result && gives_time(range_entry(query, operand)->subquery, column, &level);
  }
  return times_[{query, column}] = result;
}

Relations::Streams Relations::streams_in(const Query* query, const Node* item, const CteLevel& level) {
  pg::call(check_stack_depth);
  const auto joined = [](Streams left, Streams right) {
    if (left == Streams::kNone) return right;
    return right == Streams::kNone ? left : Streams::kRevised;
  };
  if (const auto* reference = DSMS_NODE_IF(RangeTblRef, item)) {
    return gives_stream(range_entry(query, reference->rtindex), level) ? Streams::kOne : Streams::kNone;
  }
  if (const auto* set = DSMS_NODE_IF(SetOperationStmt, item)) {
    const bool merges = set->op == SETOP_UNION && set->all && gives_stream(query, set->larg, level) &&
                        gives_stream(query, set->rarg, level);
    return merges ? Streams::kOne : Streams::kRevised;
  }
  if (const auto* join = DSMS_NODE_IF(JoinExpr, item)) {
    if (window_of(query, join) != nullptr) return Streams::kNone;
    const Streams left = streams_in(query, join->larg, level);
    const Streams right = streams_in(query, join->rarg, level);
    const bool pads_left = join->jointype == JOIN_RIGHT || join->jointype == JOIN_FULL;
    const bool pads_right = join->jointype == JOIN_LEFT || join->jointype == JOIN_FULL;
    if ((pads_left && left != Streams::kNone) || (pads_right && right != Streams::kNone)) return Streams::kRevised;
    return joined(left, right);
  }
  Streams streams = Streams::kNone;
  for (const Node* member : pg::Elements<Node>(DSMS_NODE_IF(FromExpr, item)->fromlist)) {
    streams = joined(streams, streams_in(query, member, level));
  }
  return streams;
}

}  // namespace dsms::cql
