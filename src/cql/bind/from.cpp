#include "cql/bind/binder.hpp"
#include "cql/bind/sample.hpp"
#include "cql/bind/shape.hpp"
#include "cql/meaning/inspect.hpp"
#include "cql/tree/synthesis.hpp"

extern "C" {
#include <miscadmin.h>
}

namespace dsms::cql {

namespace {

using plan::JoinKind;

JoinKind kind_of(JoinType type) {
  switch (type) {
    case JOIN_LEFT: return JoinKind::kLeft;
    case JOIN_RIGHT: return JoinKind::kRight;
    case JOIN_FULL: return JoinKind::kFull;
    default: return JoinKind::kInner;
  }
}

}  // namespace

Rows Binder::bind_from(Scope& scope, Bare bare) {
  Rows rows;
  for (Node* item : pg::Elements<Node>(scope.query->jointree->fromlist)) rows = bind_item(scope, item, bare, rows);
  return rows.node != nullptr ? rows : Rows{builder_.one_row()};
}

// Gives the product of the item with the rows before it, if there are any.
Rows Binder::bind_item(Scope& scope, Node* item, Bare bare, const Rows& before) {
  pg::call(check_stack_depth);
  const auto* join = DSMS_NODE_IF(JoinExpr, item);
  const FuncExpr* window = join != nullptr ? window_of(scope.query, join) : nullptr;
  const FuncExpr* sample = join != nullptr ? sample_of(scope.query, join) : nullptr;
  const bool is_lateral = window == nullptr && sample == nullptr && has_lateral(scope.query, item);
  if (before.node != nullptr && !is_lateral) {
    return this->join(JoinKind::kInner, before, bind_item(scope, item, bare), engine::boolean_expr(true));
  }
  if (window != nullptr) return bind_window(scope, join, window);
  if (sample != nullptr) {
    const Rows rows =
        bind_sample(scope, sample, bind_item(scope, join->larg, Bare::kStaysStream), builder_, options_.timing.tick);
    return bare == Bare::kUnbounded ? as_relation(rows) : rows;
  }
  if (join != nullptr) return bind_join(scope, join, bare, before);
  const int index = castNode(RangeTblRef, item)->rtindex;
  if (!is_lateral) return bind_entry(scope, index, bare);
  return bind_lateral(scope, index, before.node != nullptr ? before : Rows{builder_.one_row()}, false, nullptr);
}

Rows Binder::bind_join(Scope& scope, const JoinExpr* join, Bare bare, const Rows& before) {
  Frame left{scope, bind_item(scope, join->larg, bare, before)};
  Node* condition = scope.flattened(join->quals);
  const JoinKind kind = kind_of(join->jointype);
  const auto* entry = DSMS_NODE_IF(RangeTblRef, join->rarg);
  const bool keeps_right = kind == JoinKind::kRight || kind == JoinKind::kFull;
  if (entry != nullptr && !keeps_right && has_lateral(scope.query, join->rarg)) {
    return bind_lateral(scope, entry->rtindex, left.rows, kind == JoinKind::kLeft, condition);
  }
  Frame right{scope, bind_item(scope, join->rarg, bare)};
  const FuncExpr* longest = longest_prefix_of(join);
  if (kind == JoinKind::kInner && longest == nullptr && has_subquery(condition)) {
    Frame pairs{scope, this->join(kind, left.rows, right.rows, engine::boolean_expr(true))};
    bind_filter(pairs, terms_of(condition));
    return pairs.rows;
  }
  plan::Join op{kind, nullptr};
  if (longest != nullptr) op.longest = bind_longest_prefix(left, right, join);
  Nodes terms = terms_of(join->quals);
  std::erase(terms, as_node(longest));
  op.condition = scope.bind(scope.flattened(conjunction_of(terms)), [&](Node* node) {
    if (!IsA(node, SubLink)) return scope.resolve(node);
    if (side_read(node, join) == Side::kBoth) throw scope.misplaced_outer_value(location_of(node));
    return resolver(side_read(node, join) == Side::kRight ? right : left)(node);
  });
  Rows joined = left.rows.time ? left.rows : right.rows;
  joined.node = builder_.join(std::move(op), left.rows.node, right.rows.node);
  return joined;
}

ExprPtr Binder::bind_longest_prefix(Frame& addresses, Frame& networks, const JoinExpr* join) {
  const Scope& scope = addresses.scope;
  const FuncExpr* marker = longest_prefix_of(join);
  Node* address = scope.flattened(linitial(marker->args));
  Node* network = scope.flattened(lsecond(marker->args));
  if (IsA(network, NamedArgExpr) || (join->jointype != JOIN_INNER && join->jointype != JOIN_LEFT) ||
      side_read(address, join) != Side::kLeft || side_read(network, join) != Side::kRight) {
    throw misplaced(Marker::kLongestPrefix, as_node(marker), scope.origin);
  }
  if (networks.rows.time) {
    throw scope.origin.at(marker->location, unsupported("a longest-prefix match against a stream with no window",
                                                        "Give the stream of networks a window."));
  }
  return engine::make_expr(engine::Op::kWithin, {bind_value(addresses, address), bind_value(networks, network)});
}

Rows Binder::join(JoinKind kind, const Rows& left, const Rows& right, ExprPtr condition) {
  Rows joined = left.time ? left : right;
  joined.node = builder_.join({kind, std::move(condition)}, left.node, right.node);
  return joined;
}

Rows Binder::bind_entry(Scope& scope, int index, Bare bare) {
  const RangeTblEntry* entry = range_entry(scope.query, index);
  Rows rows;
  if (entry->rtekind == RTE_RELATION && relations_[entry->relid].kind != RelationInfo::Kind::kView) {
    rows = bind_scan(entry, scope.ranges[index]);
  } else if (entry->rtekind == RTE_RELATION || entry->rtekind == RTE_SUBQUERY || entry->rtekind == RTE_CTE) {
    rows = bind_derived(scope, index);
  } else if (rows.node = bind_values(scope, index); rows.node == nullptr) {
    return bind_lateral(scope, index, {builder_.one_row()}, false, nullptr);
  }
  return complete_range(scope, index, rows, bare);
}

// A subquery, a CTE or a view. Each place that reads one gets nodes of its own.
Rows Binder::bind_derived(Scope& scope, int index) {
  const RangeTblEntry* entry = range_entry(scope.query, index);
  Query* query = entry->subquery;
  const Scope* outer = &scope;
  Origin origin = scope.origin;
  bool is_recursive = false;
  if (entry->rtekind == RTE_CTE) {
    outer = &scope.above(entry->ctelevelsup);
    const CommonTableExpr* cte = outer->level.find(entry->ctename);
    if (entry->self_reference || !independence_.holds(cte, outer->level))
      throw scope.misplaced_outer_value(cte->location);
    is_recursive = cte->cterecursive;
    query = is_recursive ? make_cte_reader(outer->level.ctes, entry) : castNode(Query, cte->ctequery);
  } else if (entry->rtekind == RTE_RELATION) {
    outer = nullptr;
    query = relations_[entry->relid].definition;
    origin = origin.inside(entry->relid);
  }
  const Names names = scope.names_of(index, query);
  const Bare bare = relations_.gives_stream(entry, scope.level) ? Bare::kStaysStream : Bare::kUnbounded;
  const Rows rows = is_recursive ? Rows{bind_general(query, outer->outer, origin, names, "recursive CTE")}
                                 : bind_query(query, outer, origin, names, bare);
  scope.ranges[index].assign(rows.node->fields, names.size());
  return rows;
}

// Adds the instant and the whole row where they are read. An outer join can then make them NULL like any column.
Rows Binder::complete_range(Scope& scope, int index, Rows rows, Bare bare) {
  const std::string alias = range_entry(scope.query, index)->eref->aliasname;
  Range& range = scope.ranges[index];
  if (range.instant_is_used && rows.time && rows.time_is_instant) {
    range.instant = rows.time;
  } else if (range.instant_is_used && rows.time) {
    range.instant = builder_.field(alias + "." + kInstantColumn, engine::timestamp_type());
    rows.node = builder_.add({plan::Instant{rows.time->id},
                              {rows.node},
                              concatenated(rows.node->fields, {*range.instant}),
                              plan::Edge::kStream});
  }
  if (range.whole_row_use != nullptr) {
    Node* row = scope.whole_row(index);
    rows.node = builder_.extend(rows.node, builder_.field(alias + ".*", type_of(row)), scope.bind(row));
    range.columns[0] = engine::column_expr(rows.node->fields.back());
  }
  return bare == Bare::kUnbounded ? as_relation(rows) : rows;
}

}  // namespace dsms::cql
