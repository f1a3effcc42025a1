#include "cql/relations.hpp"

#include "cql/markers.hpp"

extern "C" {
#include <access/relation.h>
#include <miscadmin.h>
#include <rewrite/rewriteHandler.h>
#include <utils/rel.h>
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
  if (info.kind == Kind::kView) return info;
  if (pg::is_stream(oid)) {
    info.kind = Kind::kStream;
  } else {
    info.query = pg::find_query(oid);
    if (info.query) info.kind = info.query->is_stream ? Kind::kStreamQuery : Kind::kRelationQuery;
  }
  return info;
}

bool takes_rows_one_by_one(const Query* query) {
  return !query->hasAggs && !query->hasWindowFuncs && query->groupClause == NIL && query->groupingSets == NIL &&
         query->havingQual == nullptr && query->distinctClause == NIL && query->limitCount == nullptr &&
         query->limitOffset == nullptr;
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
  const bool is_stream =
      takes_rows_one_by_one(query) && (operator_of(query) != Marker::kNone || gives_stream(query, rows, level));
  streams_.emplace(query, is_stream);
  return is_stream;
}

bool Relations::gives_stream(const RangeTblEntry* entry, const CteLevel& level) {
  if (entry->rtekind == RTE_SUBQUERY) return gives_stream(entry->subquery, &level);
  if (entry->rtekind == RTE_CTE && !entry->self_reference) {
    const CteLevel& owner = level.above(entry->ctelevelsup);
    return gives_stream(owner.find(entry->ctename), &owner);
  }
  if (entry->rtekind != RTE_RELATION) return false;
  const RelationInfo& relation = (*this)[entry->relid];
  if (relation.kind == Kind::kView) return gives_stream(relation.definition, nullptr);
  return relation.kind == Kind::kStream || relation.kind == Kind::kStreamQuery;
}

bool Relations::gives_stream(const Query* query, const Node* item, const CteLevel& level) {
  return streams_in(query, item, level) == Streams::kOne;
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
