#include "api/cluster.hpp"

#include "api/call.hpp"
#include "api/names.hpp"
#include "api/waiting.hpp"
#include "cql/definition.hpp"
#include "pg/identity.hpp"
#include "pg/sql.hpp"
#include "pg/version.hpp"
#include "plan/plan.hpp"
#include "runtime/cluster/layout.hpp"
#include "runtime/cluster/shipment.hpp"
#include "runtime/format.hpp"
#include "runtime/input/writer.hpp"

extern "C" {
#include <access/xact.h>
#include <catalog/pg_subscription.h>
#include <catalog/pg_type_d.h>
#include <nodes/parsenodes.h>
#include <utils/builtins.h>
#include <utils/lsyscache.h>
}

namespace dsms::api {

namespace {

using runtime::NodeNews;

int held_node_updates = 0;

bool is_spread(Oid stream, bool as_share) {
  return pg::system_sql("SELECT FROM dsms.spread_streams WHERE stream = $1 AND is_share = $2", {stream, as_share}) > 0;
}

void update_nodes(const std::vector<Oid>& restarting, std::optional<engine::Time> since) {
  const HeldNodeUpdates held;
  pg::system_sql("SELECT dsms_cluster.update_nodes($1, $2)",
                 {restarting, pg::AsTime{since.value_or(engine::kBeginning)}});
}

// Logical replication carries no change that ALTER TABLE makes to the rows.
bool may_replace_column(const Node* statement) {
  if (!IsA(statement, AlterTableStmt)) return false;
  for (const AlterTableCmd* command :
       pg::Elements<AlterTableCmd>(reinterpret_cast<const AlterTableStmt*>(statement)->cmds)) {
    if (command->subtype == AT_AlterColumnType || command->subtype == AT_DropColumn) return true;
  }
  return false;
}

// The functions that only the extension's own SQL calls take their arguments by position.
Datum argument(const Call& call, int position) { return call.info()->args[position].value; }

void log_news(const Call& call, NodeNews news) {
  news.node = pg::text_of(argument(call, 1));
  news.generation = DatumGetInt64(argument(call, 2));
  runtime::log_node_news(DatumGetObjectId(argument(call, 0)), runtime::serialise(news));
}

}  // namespace

HeldNodeUpdates::HeldNodeUpdates() { ++held_node_updates; }
HeldNodeUpdates::~HeldNodeUpdates() { --held_node_updates; }

void start_on_nodes(const pg::QueryEntry& query, std::optional<engine::Time> since) {
  const auto* concerns =
      "SELECT FROM dsms.spread_queries WHERE output = $1 UNION SELECT FROM dsms.copies WHERE relation = $1";
  if (pg::system_sql(concerns, {query.output}) > 0) {
    if (!query.overload.empty())
      throw pg::Error(ERRCODE_FEATURE_NOT_SUPPORTED, "a query that runs on nodes cannot shed load or limit its memory");
    update_nodes({query.output}, since);
  }
  const auto* reads_half = R"(
      SELECT relation FROM dsms.query_catalog q, dsms.mirrors JOIN dsms.query_catalog half ON half.output = relation
      WHERE q.output = $1 AND relation = ANY (q.inputs || q.output))";
  pg::system_sql(reads_half, {query.output}, [](const pg::Row& row) {
    throw pg::Error(ERRCODE_WRONG_OBJECT_TYPE,
                    fmt::format("query \"{}\" belongs to the coordinator", pg::name_of(DatumGetObjectId(row[0]))))
        .hint("Only the coordinator has its results.");
  });
}

void refuse_drop_while_linked(const Node* statement) {
  const auto* drop = reinterpret_cast<const DropStmt*>(statement);
  if (!IsA(statement, DropStmt) || drop->removeType != OBJECT_EXTENSION || !pg::is_installed()) return;
  for (const String* name : pg::Elements<String>(drop->objects)) {
    if (strcmp(name->sval, "stream_dsms") != 0) continue;
    if (pg::system_sql("SELECT FROM dsms.node_catalog UNION ALL SELECT FROM dsms.coordinator") == 0) return;
    throw pg::Error(ERRCODE_OBJECT_IN_USE, "cannot drop extension stream_dsms from a coordinator or node")
        .hint(
            "Call dsms.remove_node() on the coordinator first, or dsms.leave_coordinator() on a node that has lost "
            "it.");
  }
}

void forget_spread_streams(const std::vector<Oid>& dropped) {
  const HeldNodeUpdates held;
  pg::system_sql("SELECT dsms_cluster.forget_dropped($1) WHERE EXISTS (TABLE dsms.spread_streams)", {dropped});
}

bool may_rename(const Node* statement) { return IsA(statement, RenameStmt) || IsA(statement, AlterObjectSchemaStmt); }

void update_nodes_for(const Node* statement, const std::vector<Oid>& relations, bool may_change_parents) {
  if (held_node_updates > 0 || (relations.empty() && !may_rename(statement))) return;
  if (may_replace_column(statement))
    pg::system_sql("UPDATE dsms.copies SET script = '' WHERE relation = ANY ($1) AND is_published", {relations});
  // A query that has ended leaves its table, but not its definition.
  const auto* concerns = R"(
      SELECT FROM dsms.copies c WHERE relation = ANY ($1)
        OR script LIKE '%dsms.registration%' AND relation NOT IN (SELECT output FROM dsms.query_catalog)
        OR CASE WHEN $2 OR $3 AND script LIKE '%REPLICA IDENTITY FULL' THEN script <> dsms_cluster.copy_script(relation) END
      UNION SELECT FROM dsms.spread_queries WHERE output NOT IN (SELECT relation FROM dsms.copies WHERE relation IS NOT NULL))";
  if (pg::system_sql(concerns, {relations, may_rename(statement), may_change_parents}) > 0)
    update_nodes({}, std::nullopt);
}

void forward_to_nodes(const char* function, Oid relation, std::optional<engine::Time> time) {
  const std::string call = fmt::format("dsms.{}({}{})", function, pg::literal(pg::qualified_name(relation)),
                                       time ? ", " + pg::literal(pg::time_text(*time)) : "");
  pg::system_sql(R"(
      SELECT dsms_cluster.on_all_nodes($2)
      WHERE $1 IN (SELECT stream FROM dsms.spread_streams WHERE NOT is_share UNION SELECT output FROM dsms.spread_queries))",
                 {relation, call});
}

// The nodes' queries start a new generation, so that what is still on its way is told from what comes after.
void reset_on_nodes(Oid stream) {
  if (!is_spread(stream, false)) return;
  pg::system_sql("SELECT dsms_cluster.on_all_nodes($1)",
                 {fmt::format("dsms_cluster.reset_share({})", pg::literal(pg::qualified_name(stream)))});
  std::vector<Oid> readers;
  for (const pg::QueryEntry& query : pg::all_queries()) {
    if (std::ranges::count(query.inputs, stream) > 0) readers.push_back(query.output);
  }
  update_nodes(readers, std::nullopt);
}

void refuse_if_spread(Oid stream, const char* hint) {
  if (!is_spread(stream, false)) return;
  throw pg::Error(ERRCODE_WRONG_OBJECT_TYPE, fmt::format("stream \"{}\" is spread over nodes", pg::name_of(stream)))
      .hint(hint);
}

void refuse_reset_of_share(Oid stream) {
  if (!is_spread(stream, true)) return;
  throw pg::Error(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                  fmt::format("stream \"{}\" can start again only on all nodes at once", pg::name_of(stream)))
      .hint("Call dsms.reset() on the coordinator.");
}

void await_nodes() {
  // A command goes to a node as an INSERT, which writes nothing here.
  struct Writable {
    ~Writable() { XactReadOnly = was_read_only; }

    bool was_read_only = std::exchange(XactReadOnly, false);
  };
  const Writable writable;
  pg::system_sql("SELECT dsms_cluster.await_nodes() WHERE EXISTS (TABLE dsms.node_catalog)");
}

DSMS_FUNCTION(refresh_nodes) { update_nodes({}, std::nullopt); }

DSMS_FUNCTION(can_copy) { call.set_result(runtime::can_be_copied(DatumGetObjectId(argument(call, 0)))); }

DSMS_FUNCTION(node_half) {
  call.begin_rows();
  const pg::QueryEntry query = pg::find_query(DatumGetObjectId(argument(call, 0))).value();
  std::string parts;
  std::vector<Oid> tables;
  const auto split = [&] {
    const plan::Query whole = cql::Definition::load(query.definition).bind(query.tick);
    const plan::Query half = runtime::split_here(whole, runtime::is_for_coordinator(query.output)).nodes;
    runtime::check_can_be_sent(half);
    for (const plan::NodePtr& part : half.root->inputs) {
      parts += part->edge == plan::Edge::kStream ? "stream:" : "relation:";
      for (const plan::Field& field : part->fields)
        parts += fmt::format(" {} {};", field.name, pg::call(format_type_be_qualified, field.type.sql.oid));
    }
    for (const plan::Input& input : plan::optimise(half).inputs) {
      if (input.source.kind == plan::Source::Kind::kTable) tables.push_back(input.source.relation);
    }
  };
  try {
    pg::run_as(pg::owner_of(query.output), query.settings, split);
  } catch (pg::Error& error) {
    // The statement may be another user's, and about something else.
    throw error.detail(fmt::format("Continuous query \"{}\" cannot be put on the nodes.", pg::name_of(query.output)));
  }
  call.add_row({parts, tables});
}

DSMS_FUNCTION(log_join) { log_news(call, {NodeNews::Kind::kJoin, "", 0, call.optional_duration("patience")}); }

DSMS_FUNCTION(log_leave) { log_news(call, {NodeNews::Kind::kLeave, ""}); }

DSMS_FUNCTION(log_shipment) {
  runtime::check_format(DatumGetInt32(argument(call, 3)), "a shipment from a node");
  log_news(call, {NodeNews::Kind::kShipment, "", 0, {}, pg::text_of(argument(call, 4))});
}

DSMS_FUNCTION(log_start) {
  const engine::Time since = call.info()->args[1].isnull ? engine::kBeginning : DatumGetInt64(argument(call, 1));
  runtime::log_event(runtime::RecordKind::kRegister, DatumGetObjectId(argument(call, 0)), since);
}

DSMS_FUNCTION(reset_share) {
  runtime::log_stream_control(owned_stream(call.text("stream"), ShareUpdateExclusiveLock), runtime::RecordKind::kReset);
}

// This is how a subscription's own copying of a table ends, but it works inside a transaction.
DSMS_FUNCTION(subscribe_table) {
  const Oid subscription = pg::call(get_subscription_oid, call.text("link").c_str(), false);
  pg::call(pg::add_copied_table, subscription, DatumGetObjectId(argument(call, 1)), DatumGetUInt64(argument(call, 2)));
}

DSMS_FUNCTION(node_traffic) {
  call.begin_rows();
  for (const auto& [node, bytes] : current_status().bytes_by_node) call.add_row({node, bytes});
}

}  // namespace dsms::api
