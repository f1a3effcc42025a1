#include "cql/binder.hpp"
#include "cql/markers.hpp"

extern "C" {
#include <catalog/pg_type.h>
#include <miscadmin.h>
#include <parser/parse_relation.h>
}

namespace dsms::cql {

namespace {

plan::JoinKind kind_of(JoinType type) {
  switch (type) {
    case JOIN_LEFT: return plan::JoinKind::kLeft;
    case JOIN_RIGHT: return plan::JoinKind::kRight;
    case JOIN_FULL: return plan::JoinKind::kFull;
    default: return plan::JoinKind::kInner;
  }
}

// ROW(...) of all the entry's columns.
Node* expand_row(RangeTblEntry* entry, const Var* whole_row) {
  RowExpr* row = makeNode(RowExpr);
  const bool has_named_type = whole_row->vartype != RECORDOID;
  expandRTE(entry, whole_row->varno, 0, whole_row->location, has_named_type, has_named_type ? nullptr : &row->colnames,
            &row->args);
  row->row_typeid = whole_row->vartype;
  row->row_format = COERCE_IMPLICIT_CAST;
  row->location = whole_row->location;
  return as_node(row);
}

}  // namespace

Rows Binder::bind_item(Scope& scope, Node* item, Bare bare) {
  pg::call(check_stack_depth);
  if (const auto* reference = DSMS_NODE_IF(RangeTblRef, item)) {
    return complete_range(scope, reference->rtindex, bind_entry(scope, reference->rtindex), bare);
  }
  if (const auto* join = DSMS_NODE_IF(JoinExpr, item)) return bind_join(scope, join, bare);

  const FromExpr* from = castNode(FromExpr, item);
  Rows rows;
  for (Node* member : pg::Elements<Node>(from->fromlist)) {
    const Rows next = bind_item(scope, member, bare);
    rows = rows.node == nullptr ? next : join(plan::JoinKind::kInner, rows, next, engine::boolean_expr(true));
  }
  if (rows.node == nullptr) rows.node = builder_.add({plan::OneRow{}, {}, {}, plan::Edge::kRelation});
  if (from->quals != nullptr) rows.node = builder_.filter(rows.node, bind_condition(scope, from->quals));
  return rows;
}

Rows Binder::bind_join(Scope& scope, const JoinExpr* join, Bare bare) {
  if (const FuncExpr* marker = window_of(scope.query, join)) return bind_window(scope, join, marker);
  const Rows left = bind_item(scope, join->larg, bare);
  const Rows right = bind_item(scope, join->rarg, bare);
  return this->join(kind_of(join->jointype), left, right, bind_condition(scope, join->quals));
}

Rows Binder::join(plan::JoinKind kind, const Rows& left, const Rows& right, ExprPtr condition) {
  Rows joined = left.time ? left : right;
  joined.node = builder_.join(kind, left.node, right.node, std::move(condition));
  return joined;
}

Rows Binder::bind_entry(Scope& scope, int index) {
  const RangeTblEntry* entry = range_entry(scope.query, index);
  if (entry->rtekind == RTE_RELATION && relations_[entry->relid].kind != RelationInfo::Kind::kView) {
    return bind_scan(entry, scope.ranges[index]);
  }
  return bind_derived(scope, index, Bare::kStaysStream);
}

// A subquery, a CTE or a view. Each place that reads one gets nodes of its own.
Rows Binder::bind_derived(Scope& scope, int index, Bare bare) {
  const RangeTblEntry* entry = range_entry(scope.query, index);
  Query* query = entry->subquery;
  const Scope* outer = &scope;
  Origin origin = scope.origin;
  if (entry->rtekind == RTE_CTE) {
    outer = &scope.above(entry->ctelevelsup);
    query = outer->level.find(entry->ctename);
  } else if (entry->rtekind == RTE_RELATION) {
    outer = nullptr;
    query = relations_[entry->relid].definition;
    origin = origin.inside(entry->relid);
  }
  const std::string prefix = operator_of(scope.query) != Marker::kNone ? "" : entry->eref->aliasname + std::string(".");
  Names names;
  for (const TargetEntry* column : output_columns(query)) {
    // A view may have gained columns since this query was stored.
    const int place = static_cast<int>(names.size());
    const List* aliases = entry->eref->colnames;
    names.push_back(prefix + (place < list_length(aliases) ? strVal(list_nth(aliases, place)) : column->resname));
  }
  Rows rows = bind_query(query, outer, origin, names, bare);
  for (int column = 0; column < std::ssize(names); ++column) {
    scope.ranges[index].columns[column + 1] = rows.node->fields[column];
  }
  return rows;
}

// Adds the instant and the whole row where they are read. An outer join can then make them NULL like any column.
Rows Binder::complete_range(Scope& scope, int index, Rows rows, Bare bare) {
  RangeTblEntry* entry = range_entry(scope.query, index);
  const std::string alias = entry->eref->aliasname;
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
    Node* row = pg::call(expand_row, entry, range.whole_row_use);
    range.columns[0] = builder_.field(alias + ".*", type_of(row));
    rows.node = builder_.extend(rows.node, range.columns[0], bind_scalar(scope, row, columns_of(scope)));
  }
  return bare == Bare::kUnbounded ? as_relation(rows) : rows;
}

}  // namespace dsms::cql
