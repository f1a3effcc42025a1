// Streams, tables, registered queries and VALUES in FROM.
#include <algorithm>

#include "cql/bind/binder.hpp"
#include "cql/meaning/constraints.hpp"
#include "cql/tree/synthesis.hpp"
#include "pg/values.hpp"

extern "C" {
#include <utils/lsyscache.h>
}

namespace dsms::cql {

namespace {

using Kind = plan::Source::Kind;

Kind source_kind(RelationInfo::Kind kind) {
  switch (kind) {
    case RelationInfo::Kind::kStream: return Kind::kStream;
    case RelationInfo::Kind::kStreamQuery: return Kind::kStreamQuery;
    case RelationInfo::Kind::kRelationQuery: return Kind::kRelationQuery;
    default: return Kind::kTable;
  }
}

plan::Schedule schedule_of(const Windows& windows) {
  const bool all_slide =
      std::ranges::all_of(windows, [](const engine::WindowSpec& window) { return window.slide.has_value(); });
  return all_slide ? plan::Schedule{false, windows} : plan::Schedule{true, {}};
}

}  // namespace

Rows Binder::bind_scan(const RangeTblEntry* entry, Range& range) {
  const RelationInfo& relation = relations_[entry->relid];
  plan::Scan scan{{source_kind(relation.kind), entry->relid, pg::name_of(entry->relid), {}}, {}};
  const Kind kind = scan.source.kind;
  const std::string prefix = entry->eref->aliasname + std::string(".");
  reads_stream_ |= kind != Kind::kTable;
  if (kind == Kind::kRelationQuery) scan.source.schedule = schedule_of(windows_read(*relation.query, relations_));
  if (kind == Kind::kStream) scan.source.promises = promises_of(pg::find_stream(entry->relid).value());

  Rows rows;
  Fields fields;
  if (kind == Kind::kStream || kind == Kind::kStreamQuery) {
    rows.time_is_instant = kind == Kind::kStreamQuery;
    rows.time = builder_.field(prefix + (rows.time_is_instant ? kInstantColumn : "row_time"), engine::timestamp_type());
    scan.columns.push_back(plan::kRowTime);
    fields.push_back(*rows.time);
  }
  for (const Var* column : columns_of_entry(entry, 1)) {
    const int place = column->varattno - (kind == Kind::kStreamQuery ? 1 : 0);
    if (place == plan::kRowTime) {
      range.columns[column->varattno] = engine::column_expr(fields.front());
      continue;
    }
    // Users may add columns to a query's table, but the query does not give them.
    if (relation.query && place > std::ssize(output_columns(relations_[relation.query->definition].definition))) break;
    scan.columns.push_back(place);
    fields.push_back(
        builder_.field(prefix + pg::call(get_attname, entry->relid, column->varattno, false), type_of(column)));
    range.columns[column->varattno] = engine::column_expr(fields.back());
  }
  rows.node =
      builder_.add({std::move(scan), {}, std::move(fields), rows.time ? plan::Edge::kStream : plan::Edge::kRelation});
  return rows;
}

NodePtr Binder::bind_values(Scope& scope, int index) {
  const RangeTblEntry* entry = range_entry(scope.query, index);
  if (entry->rtekind != RTE_VALUES || has_subquery(entry->values_lists)) return nullptr;
  Fields fields;
  engine::Batch rows(list_length(entry->values_lists));
  for (const Var* column : columns_of_entry(entry, index)) {
    const int place = column->varattno - 1;
    fields.push_back(builder_.field(strVal(list_nth(entry->eref->colnames, place)), type_of(column)));
    auto values = engine::make_column(fields.back().type.storage, 0);
    for (const List* row : pg::Elements<List>(entry->values_lists)) {
      const ExprPtr value = scope.bind(static_cast<Node*>(list_nth(row, place)));
      if (value->op != engine::Op::kConstant) return nullptr;
      values->append(*value->constant, 1);
    }
    rows.add(std::move(values));
  }
  scope.ranges[index].assign(fields, fields.size());
  return builder_.add({plan::Values{std::move(rows)}, {}, std::move(fields)});
}

}  // namespace dsms::cql
