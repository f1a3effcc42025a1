// Plans: as text for dsms.explain(), and as the rows of dsms.operators and dsms.shared_work. A plan has constants and
// counts of rows that its output need not show, so a registered query's is for its owner alone.
#include "api/call.hpp"
#include "api/names.hpp"
#include "api/waiting.hpp"
#include "cql/definition.hpp"
#include "pg/identity.hpp"
#include "plan/plan.hpp"
#include "runtime/cluster/layout.hpp"
#include "runtime/settings.hpp"

extern "C" {
#include <catalog/pg_class_d.h>
#include <utils/lsyscache.h>
}

namespace dsms::api {

namespace {

using Operators = std::vector<plan::OperatorDescription>;
using Statistics = std::vector<engine::OperatorStatistics>;

struct Explained {
  Operators own;
  Operators on_nodes;  // of a query that reads a spread stream
};

Explained explained(const plan::Query& query, Oid output) {
  const plan::Plan plan = plan::optimise(runtime::own_half(query, output));
  const auto is_part = [](const plan::Input& input) { return input.source.kind == plan::Source::Kind::kPart; };
  if (std::ranges::none_of(plan.inputs, is_part)) return {plan::describe(plan), {}};
  return {plan::describe(plan), plan::describe(plan::optimise(runtime::split_here(query, false).nodes))};
}

Explained explained(const pg::QueryEntry& query) {
  Explained halves;
  pg::run_as(pg::owner_of(query.output), query.settings, [&] {
    halves =
        explained(cql::Definition::load(query.definition).bind(query.tick, false, {}, {query.overload}), query.output);
  });
  return halves;
}

runtime::QueryStatus status_of(const runtime::Status& status, Oid query) {
  const auto found = std::ranges::find(status.queries, query, &runtime::QueryStatus::output);
  return found != status.queries.end() ? *found : runtime::QueryStatus();
}

std::string choices_text(const engine::OperatorStatistics& statistics) {
  std::string text;
  if (statistics.dropped_early) text += fmt::format("  dropped: {}", *statistics.dropped_early);
  uint64_t violations = 0;
  for (const auto& each : statistics.violations) violations += each.rows;
  if (!statistics.violations.empty()) text += fmt::format("  violations: {}", violations);
  return statistics.order.empty() ? text : text + "  order: " + statistics.order;
}

void add_lines(const Call& call, const Operators& operators, const Statistics& statistics) {
  for (size_t i = 0; i < operators.size(); ++i) {
    const auto& [depth, name, detail, variant] = operators[i];
    std::string line = (depth > 0 ? std::string(depth * 3 - 3, ' ') + "-> " : "") + name;
    if (!detail.empty()) line += ": " + detail;
    if (statistics.size() == operators.size()) {
      line += fmt::format("  (rows in={} out={} bytes={} cpu={:.3f} ms)", statistics[i].rows_in, statistics[i].rows_out,
                          statistics[i].memory_bytes, static_cast<double>(statistics[i].cpu_nanoseconds) / 1e6);
      line += choices_text(statistics[i]);
    }
    call.add_row({line});
  }
}

void add_halves(const Call& call, const Explained& halves, const Statistics& statistics) {
  add_lines(call, halves.own, statistics);
  if (halves.on_nodes.empty()) return;
  call.add_row({"On each node:"});
  add_lines(call, halves.on_nodes, {});
}

// A window has an entry for each column, and those that are shared alike become one.
std::vector<engine::SharedWork> shared_work_of(const runtime::QueryStatus& status) {
  std::vector<engine::SharedWork> joined;
  for (const engine::SharedWork& work : status.shared_work) {
    if (work.continues && work.members == joined.back().members) {
      joined.back().name += ", " + work.name;
    } else {
      joined.push_back(work);
    }
  }
  return joined;
}

std::string column_name(const runtime::SharedFilter& filter) {
  return pg::name_of(filter.stream) + "." + pg::call(get_attname, filter.stream, filter.column, false);
}

void add_shared_work(const Call& call, const runtime::QueryStatus& status, bool is_live) {
  for (const runtime::SharedFilter& filter : status.shared_filters)
    call.add_row(
        {fmt::format("Shared Filter: {}, looked up once for {} queries", column_name(filter), filter.queries)});
  constexpr std::array kForms{"Shared Call: {}, made once for {} places",
                              "Shared Aggregate: {}, computed once for {} places",
                              "Shared Window: {}, stored once for {} windows"};
  for (const engine::SharedWork& work : shared_work_of(status)) {
    std::string line = fmt::format(fmt::runtime(kForms[static_cast<size_t>(work.kind)]), work.name, work.members);
    if (is_live) line += fmt::format("  (rows={} reused={})", work.rows, work.reused_rows);
    call.add_row({line});
  }
}

void add_pace(const Call& call, const runtime::PaceStatus& pace) {
  call.add_row(
      {fmt::format("Scheduling: {}  (cost={:.3f} ms/MB selectivity={:.3f} peak backlog={})", runtime::scheduling_name(),
                   pace.cost * (1 << 20) / engine::kMillisecond, pace.selectivity, pace.peak_backlog_bytes)});
}

}  // namespace

DSMS_FUNCTION(explain) {
  call.begin_rows();
  const std::string text = call.text("name_or_cql");
  const Oid relation = find_relation(text);
  const bool is_name = relation != InvalidOid || text.find_first_of(" \t\n(") == std::string::npos;
  if (is_name && pg::call(get_rel_relkind, relation) != RELKIND_VIEW) {
    const pg::QueryEntry query = owned_query(text, AccessShareLock);
    const runtime::QueryStatus status = status_of(current_status(), query.output);
    add_halves(call, explained(query), call.flag("live") ? status.operators : Statistics());
    add_shared_work(call, status, call.flag("live"));
    if (call.flag("live")) add_pace(call, status.pace);
    return;
  }
  if (call.flag("live")) throw pg::Error(ERRCODE_INVALID_PARAMETER_VALUE, "only a registered query has live figures");
  const cql::Definition definition = cql::Definition::parse(is_name ? "TABLE " + pg::qualified_name(relation) : text);
  add_halves(call, explained(definition.bind(std::nullopt), InvalidOid), {});
}

DSMS_FUNCTION(operator_status) {
  call.begin_rows();
  const runtime::Status status = current_status();
  const std::optional<std::string> only = call.optional_text("only_query");
  const Oid wanted = only ? find_relation(*only) : InvalidOid;
  for (const pg::QueryEntry& query : pg::all_queries()) {
    if (only && query.output != wanted) continue;
    const Statistics statistics = status_of(status, query.output).operators;
    if (statistics.empty() || !owns(query.output)) continue;
    Operators operators;
    try {
      pg::in_subtransaction([&] { operators = explained(query).own; });
    } catch (const pg::Error& error) {
      // A query that can no longer be planned has failed, and dsms.queries says why.
      if (error.sqlstate() == ERRCODE_QUERY_CANCELED) throw;
    }
    for (size_t i = 0; operators.size() == statistics.size() && i < operators.size(); ++i) {
      call.add_row({shown_name(query.output), static_cast<int>(i + 1), operators[i].depth, operators[i].name,
                    operators[i].detail, statistics[i].rows_in, statistics[i].rows_out, statistics[i].memory_bytes,
                    pg::AsInterval{static_cast<engine::Duration>(statistics[i].cpu_nanoseconds / 1000)}});
    }
  }
}

DSMS_FUNCTION(shared_work_status) {
  constexpr std::array kKinds{"call", "aggregate", "window"};
  call.begin_rows();
  for (const runtime::QueryStatus& status : current_status().queries) {
    if (!owns(status.output)) continue;
    const std::string query = shown_name(status.output);
    const std::optional<uint64_t> no_count;
    for (const runtime::SharedFilter& filter : status.shared_filters)
      call.add_row({query, std::optional<int>(), "filter", column_name(filter), filter.queries, no_count, no_count});
    for (const engine::SharedWork& work : shared_work_of(status)) {
      call.add_row({query, work.operator_number, kKinds[static_cast<size_t>(work.kind)], work.name, work.members,
                    work.rows, work.reused_rows});
    }
  }
}

}  // namespace dsms::api
