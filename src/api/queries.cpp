// Registering, changing and ending continuous queries and their views.
#include "api/call.hpp"
#include "api/cluster.hpp"
#include "api/output_tables.hpp"
#include "api/overload_options.hpp"
#include "api/registration.hpp"
#include "api/waiting.hpp"
#include "cql/definition.hpp"
#include "cql/meaning/constraints.hpp"
#include "pg/identity.hpp"
#include "pg/sql.hpp"
#include "runtime/input/following.hpp"
#include "runtime/input/gate.hpp"
#include "runtime/input/writer.hpp"

extern "C" {
#include <access/xact.h>
#include <catalog/dependency.h>
#include <catalog/pg_class_d.h>
#include <commands/comment.h>
#include <commands/defrem.h>
#include <commands/tablecmds.h>
#include <miscadmin.h>
#include <utils/lsyscache.h>
}

namespace dsms::api {

namespace {

using runtime::RecordKind;

// Keeps out other changes to the query, but neither readers nor the worker.
constexpr LOCKMODE kQueryLock = ShareUpdateExclusiveLock;

Oid store_definition(const cql::Definition& definition, const NewName& name) {
  return definition.store(name.schema,
                          pg::call(ChooseRelationName, name.name.c_str(), nullptr, "cql", name.schema, false));
}

void drop_definition(const pg::QueryEntry& query) { pg::user_sql("DROP VIEW " + pg::qualified_name(query.definition)); }

void take_options(const Call& call, pg::QueryEntry& query) {
  if (const auto keep = call.optional_duration("keep")) query.keep = keep;
  query.notify = call.optional_flag("notify").value_or(query.notify);
  if (query.keep && !query.is_stream) {
    throw pg::Error(ERRCODE_INVALID_PARAMETER_VALUE, "keep is only for a query that gives a stream")
        .hint(
            "A relation's table holds only its current rows. Put RSTREAM(...) round the query to keep their history.");
  }
}

void check_archives(const plan::Plan& plan) {
  for (const plan::Input& input : plan.inputs) {
    if (input.source.kind == plan::Source::Kind::kTable) continue;
    const std::optional<pg::StreamEntry> stream = pg::find_stream(input.source.relation);
    if (stream && stream->archive) continue;
    throw pg::Error(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                    fmt::format("since needs an archive, and \"{}\" has none", input.source.name))
        .hint(stream ? "Give it one with dsms.alter_stream()."
                     : "Only streams have archives. Read them through a view.");
  }
}

// Replaying a file first and registering afterwards would otherwise give an empty table with no word of why.
void advise_on_finished_streams(const plan::Plan& plan) {
  for (const plan::Input& input : plan.inputs) {
    if (input.source.kind != plan::Source::Kind::kStream || !runtime::is_known_to_be_finished(input.source.relation)) {
      continue;
    }
    const auto stream = pg::find_stream(input.source.relation);
    const bool has_packets = stream && stream->kind == pg::StreamKind::kPackets;
    pg::report(NOTICE, pg::Error(ERRCODE_SUCCESSFUL_COMPLETION,
                                 fmt::format("stream \"{}\" is finished, and this query will not see its earlier rows",
                                             input.source.name))
                           .hint(has_packets ? "Replay a file or start a capture to give it new ones."
                                             : "Call dsms.reset() to let the stream take new ones."));
  }
}

void replace_definition(pg::QueryEntry& query, const pg::QueryEntry& old) {
  if (query.is_stream != old.is_stream) {
    throw pg::Error(ERRCODE_INVALID_TABLE_DEFINITION, old.is_stream ? "cannot replace a stream with a relation"
                                                                    : "cannot replace a relation with a stream");
  }
  for (const pg::QueryEntry& reader : pg::all_queries()) {
    if (std::ranges::find(reader.inputs, old.output) == reader.inputs.end() || reader.tick % query.tick == 0) continue;
    throw pg::Error(ERRCODE_INVALID_PARAMETER_VALUE,
                    fmt::format("the tick of query \"{}\", which reads this one, is not a multiple of {}",
                                pg::name_of(reader.output), pg::duration_text(query.tick)));
  }
  query.output = old.output;
  query.paused = old.paused;
  pg::call(ATExecChangeOwner, query.definition, pg::owner_of(old.output), true, AccessExclusiveLock);
  pg::call(CommandCounterIncrement);
  write_registration(query);
  extend_output_table(query, old.definition);
  const std::string view_name = pg::name_of(old.definition);
  drop_definition(old);
  pg::user_sql(fmt::format("ALTER VIEW {} RENAME TO {}", pg::qualified_name(query.definition), pg::quoted(view_name)));
}

void set_paused(const Call& call, bool paused) {
  pg::QueryEntry query = owned_query(call.text("name"), kQueryLock);
  query.paused = paused;
  write_registration(query);
  if (paused) return;
  runtime::log_event(RecordKind::kResume, query.output);
  forward_to_nodes("resume_query", query.output);
}

}  // namespace

DSMS_FUNCTION(register_query) {
  const NewName name(call.text("name"));
  std::optional<pg::QueryEntry> old;
  if (name.holder() != InvalidOid) {
    if (!call.flag("replace")) {
      pg::Error error(ERRCODE_DUPLICATE_TABLE, fmt::format("relation \"{}\" already exists", name.name));
      throw pg::find_query(name.holder()) ? error.hint("Pass replace => true to give the query a new definition.")
                                          : error;
    }
    old = owned_query(name.qualified(), kQueryLock);
    wait_for_results();
  }
  const cql::Definition definition = cql::Definition::parse(call.text("cql"));
  const std::vector<std::string> overload = overload_options(call);
  const plan::Plan plan = plan::optimise(definition.bind(call.optional_duration("tick"), true, {}, {overload}));
  const std::optional<engine::Time> since = call.optional_time("since");
  if (since) check_archives(plan);

  pg::QueryEntry query;
  query.is_stream = plan.root->edge == plan::Edge::kStream;
  query.tick = plan.tick;
  query.settings = pg::current_settings();
  query.overload = overload;
  cql::fix_constraints(query.settings, plan);
  take_options(call, query);
  const HeldNodeUpdates held;
  query.definition = store_definition(definition, name);
  // The view prints as plain SQL with markers, which is not what its author would want to read or edit.
  pg::call(CreateComments, query.definition, RelationRelationId, 0, call.text("cql").c_str());
  if (old) {
    replace_definition(query, *old);
  } else {
    query.output = create_output_table(name, query);
    write_registration(query);
  }
  runtime::follow_tables(query.output, plan);
  start_on_nodes(query, since);
  runtime::log_event(RecordKind::kRegister, query.output, since.value_or(engine::kBeginning));
  if (!since && !old) advise_on_finished_streams(plan);
}

DSMS_FUNCTION(unregister_query) {
  const pg::QueryEntry query = owned_query(call.text("name"), kQueryLock);
  wait_for_results();
  drop_definition(query);
}

DSMS_FUNCTION(alter_query) {
  pg::QueryEntry query = owned_query(call.text("name"), kQueryLock);
  for (const std::string& option : call.texts("clear")) {
    if (option != "keep") {
      throw pg::Error(ERRCODE_INVALID_PARAMETER_VALUE, fmt::format("option \"{}\" cannot be cleared", option))
          .hint("Only keep can.");
    }
    query.keep.reset();
  }
  take_options(call, query);
  query.overload = altered_overload_options(call, query.overload);
  write_registration(query);
}

DSMS_FUNCTION(pause_query) { set_paused(call, true); }

DSMS_FUNCTION(resume_query) { set_paused(call, false); }

DSMS_FUNCTION(create_view) {
  const NewName name(call.text("name"));
  const cql::Definition definition = cql::Definition::parse(call.text("cql"));
  definition.check_as_view();
  definition.store(name.schema, name.name);
}

DSMS_FUNCTION(drop_view) {
  pg::drop_relation("VIEW", owned_relation(call.text("name"), AccessExclusiveLock), call.flag("cascade"));
}

}  // namespace dsms::api
