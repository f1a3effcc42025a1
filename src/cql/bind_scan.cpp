// Streams, tables and registered queries in FROM.
#include "cql/binder.hpp"
#include "cql/markers.hpp"
#include "pg/calendar.hpp"
#include "pg/types.hpp"
#include "pg/values.hpp"

extern "C" {
#include <parser/parse_relation.h>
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

std::shared_ptr<const engine::Calendar> calendar_of(const pg::QueryEntry& query) {
  constexpr std::string_view kSetting = "TimeZone=";
  for (const std::string& setting : query.settings) {
    if (pg_strncasecmp(setting.c_str(), kSetting.data(), kSetting.size()) == 0) {
      return pg::calendar_of(setting.substr(kSetting.size()));
    }
  }
  return pg::session_calendar();
}

}  // namespace

Rows Binder::bind_scan(const RangeTblEntry* entry, Range& range) {
  const RelationInfo& relation = relations_[entry->relid];
  plan::Scan scan{{source_kind(relation.kind), entry->relid, pg::name_of(entry->relid), {}}, {}};
  const Kind kind = scan.source.kind;
  const std::string prefix = entry->eref->aliasname + std::string(".");
  reads_stream_ |= kind != Kind::kTable;
  if (kind == Kind::kRelationQuery) scan.source.schedule = schedule_of(*relation.query);

  Rows rows;
  Fields fields;
  if (kind == Kind::kStream || kind == Kind::kStreamQuery) {
    rows.time_is_instant = kind == Kind::kStreamQuery;
    rows.time = builder_.field(prefix + (rows.time_is_instant ? kInstantColumn : "row_time"), engine::timestamp_type());
    scan.columns.push_back(plan::kRowTime);
    fields.push_back(*rows.time);
  }
  List* names = NIL;
  List* columns = NIL;
  pg::call(expandRTE, const_cast<RangeTblEntry*>(entry), 1, 0, -1, false, &names, &columns);
  for (int index = 0; index < list_length(columns); ++index) {
    Var* column = list_nth_node(Var, columns, index);
    const int place = column->varattno - (kind == Kind::kStreamQuery ? 1 : 0);
    if (place == plan::kRowTime) {
      range.columns[column->varattno] = fields.front();
      continue;
    }
    // Users may add columns to a query's table, but the query does not give them.
    if (relation.query && place > std::ssize(output_columns(relations_[relation.query->definition].definition))) break;
    scan.columns.push_back(place);
    fields.push_back(builder_.field(prefix + strVal(list_nth(names, index)), type_of(as_node(column))));
    range.columns[column->varattno] = fields.back();
  }
  rows.node =
      builder_.add({std::move(scan), {}, std::move(fields), rows.time ? plan::Edge::kStream : plan::Edge::kRelation});
  return rows;
}

const plan::Schedule& Binder::schedule_of(const pg::QueryEntry& query) {
  if (const auto found = schedules_->find(query.output); found != schedules_->end()) return found->second;
  Binder binder(relations_, {.tick = query.tick, .calendar = calendar_of(query), .outline = true});
  binder.schedules_ = schedules_;
  const plan::Query outline = binder.bind(relations_[query.definition].definition, Origin());
  return (*schedules_)[query.output] = plan::schedule_of(outline.root);
}

}  // namespace dsms::cql
