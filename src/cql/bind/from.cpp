#include <algorithm>

#include "cql/bind/binder.hpp"
#include "cql/bind/shape.hpp"
#include "cql/inspect.hpp"
#include "cql/synthesis.hpp"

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
  const bool is_lateral = window == nullptr && has_lateral(scope.query, item);
  if (before.node != nullptr && !is_lateral) {
    return this->join(JoinKind::kInner, before, bind_item(scope, item, bare), engine::boolean_expr(true));
  }
  if (window != nullptr) return bind_window(scope, join, window);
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
  if (entry != nullptr && has_lateral(scope.query, join->rarg) && (kind == JoinKind::kInner || kind == JoinKind::kLeft)) {
    return bind_lateral(scope, entry->rtindex, left.rows, kind == JoinKind::kLeft, condition);
  }
  Frame right{scope, bind_item(scope, join->rarg, bare)};
  if (longest_prefix_of(join) != nullptr) return bind_longest_prefix(scope, join, left.rows, right.rows);
  if (kind == JoinKind::kInner && has_subquery(condition)) {
    Frame pairs{scope, this->join(kind, left.rows, right.rows, engine::boolean_expr(true))};
    bind_filter(pairs, terms_of(condition));
    return pairs.rows;
  }
  const ExprPtr test = scope.bind(condition, [&](Node* node) {
    return resolver(IsA(node, SubLink) && reads_right_side(node, join) ? right : left)(node);
  });
  return this->join(kind, left.rows, right.rows, test);
}

// The terms that read the networks' side alone choose the networks that take part.
Rows Binder::bind_longest_prefix(Scope& scope, const JoinExpr* join, const Rows& left, Rows right) {
  const FuncExpr* marker = longest_prefix_of(join);
  const auto refuse = [&](const void* place, const char* what) {
    return scope.origin.at(location_of(place),
                           unsupported(what, "Write: addresses [LEFT] JOIN networks ON dsms.longest_prefix(address, "
                                             "network). Put other conditions in WHERE."));
  };
  const JoinKind kind = kind_of(join->jointype);
  if (kind != JoinKind::kInner && kind != JoinKind::kLeft) throw refuse(marker, "a right or full longest-prefix join");
  if (right.time) throw refuse(marker, "a longest-prefix match against a stream with no window");
  Frame addresses{scope, left};
  Frame networks{scope, std::move(right)};
  const std::set<int> right_side = ranges_in(join->rarg);
  const auto side_of = [&](Node* value) -> Frame& {
    if (!reads_right_side(value, join)) return addresses;
    if (std::ranges::includes(right_side, ranges_read(value))) return networks;
    throw refuse(value, "a condition on both sides of a longest-prefix join");
  };
  Node* address = scope.flattened(linitial(marker->args));
  Node* network = scope.flattened(lsecond(marker->args));
  if (&side_of(address) != &addresses || &side_of(network) != &networks) {
    throw refuse(marker, "a longest-prefix match whose network is not from the join's right side");
  }
  Exprs terms;
  for (const Node* written : terms_of(join->quals)) {
    if (written == as_node(marker)) continue;
    Node* term = scope.flattened(written);
    if (&side_of(term) == &networks) {
      bind_filter(networks, {term});
    } else {
      terms.push_back(bind_value(addresses, term));
    }
  }
  const ExprPtr within =
      engine::make_expr(engine::Op::kWithin, {bind_value(addresses, address), bind_value(networks, network)});
  addresses.rows.node = builder_.join({.kind = kind, .condition = engine::conjunction(terms), .longest = within},
                                      addresses.rows.node, networks.rows.node);
  return addresses.rows;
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
    if (entry->self_reference || !independence_.holds(cte, outer->level)) throw scope.misplaced_outer_value(cte->location);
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
