#include "api/ddl.hpp"

#include <set>

#include "api/cluster.hpp"
#include "api/databases.hpp"
#include "api/hierarchies.hpp"
#include "api/names.hpp"
#include "api/output_tables.hpp"
#include "api/registration.hpp"
#include "api/stream_ddl.hpp"
#include "api/table_triggers.hpp"
#include "pg/guard.hpp"
#include "pg/identity.hpp"
#include "pg/sql.hpp"
#include "pg/sql_version.hpp"
#include "runtime/input/following.hpp"
#include "runtime/input/writer.hpp"
#include "runtime/shared/control.hpp"
#include "runtime/worker/launcher.hpp"

extern "C" {
#include <access/xact.h>
#include <catalog/dependency.h>
#include <catalog/namespace.h>
#include <catalog/objectaccess.h>
#include <catalog/pg_class_d.h>
#include <catalog/pg_foreign_table_d.h>
#include <catalog/pg_inherits.h>
#include <catalog/pg_trigger_d.h>
#include <commands/extension.h>
#include <miscadmin.h>
#include <parser/parse_func.h>
#include <tcop/utility.h>
#include <utils/lsyscache.h>
}

namespace dsms::api {

namespace {

ProcessUtility_hook_type next_utility_hook = nullptr;
object_access_hook_type next_access_hook = nullptr;

// What the statements that are running have done to lasting relations.
struct Changes {
  std::set<Oid> altered;
  std::vector<Oid> dropped;
  bool dropped_stream = false;
  bool dropped_child = false;
  bool dropped_trigger = false;
};
Changes changes;

// These take effect at commit.
bool has_made_database = false;
bool has_changed_extension = false;

void on_access(ObjectAccessType access, Oid catalog, Oid object, int column, void* argument) {
  if (next_access_hook != nullptr) next_access_hook(access, catalog, object, column, argument);
  const bool drops = access == OAT_DROP;
  if (drops && (static_cast<ObjectAccessDrop*>(argument)->dropflags & PERFORM_DELETION_INTERNAL) != 0) return;
  changes.dropped_trigger |= drops && catalog == TriggerRelationId;
  // A relation's options and parents are in catalogs of their own.
  const bool is_relation =
      catalog == RelationRelationId || catalog == ForeignTableRelationId || catalog == InheritsRelationId;
  if (!is_relation || (!drops && access != OAT_POST_ALTER && access != OAT_POST_CREATE)) return;
  // A new relation cannot be looked up yet.
  const char kind = get_rel_relkind(object);
  if (kind == RELKIND_INDEX || (kind != 0 && get_rel_persistence(object) == RELPERSISTENCE_TEMP)) return;
  pg::entry([&] {
    if (!drops || column != 0) {
      changes.altered.insert(object);
    } else {
      changes.dropped.push_back(object);
      changes.dropped_stream |= pg::is_stream(object);
      changes.dropped_child |= pg::call(has_superclass, object);
    }
  });
}

void clean_up(std::vector<Oid> dropped) {
  // A statement that failed, and was rolled back to a savepoint, leaves its drops in the list.
  std::erase_if(dropped, [](Oid relation) { return pg::owner_of(relation) != InvalidOid; });
  for (const char* table : {"rejected_log", "gap_log", "rewind_log", "capture_catalog", "archive"}) {
    pg::system_sql(fmt::format("DELETE FROM dsms.{} WHERE relation = ANY ($1)", table), {dropped});
  }
  forget_spread_streams(dropped);
  drop_stray_punctuations();
}

// Whether it can change what a query computes, or whether its owner may run it.
bool may_affect_queries(const Node* statement) {
  switch (nodeTag(statement)) {
    case T_ViewStmt: return reinterpret_cast<const ViewStmt*>(statement)->replace;
    case T_CreateFunctionStmt: return reinterpret_cast<const CreateFunctionStmt*>(statement)->replace;
    case T_AlterFunctionStmt:
    case T_AlterOwnerStmt:
    case T_AlterTableStmt:
    case T_DropOwnedStmt:
    case T_GrantStmt:
    case T_ReassignOwnedStmt:
    case T_RuleStmt: return true;
    default: return false;
  }
}

const RangeVar* replaced_view(const Node* statement) {
  if (IsA(statement, ViewStmt)) return reinterpret_cast<const ViewStmt*>(statement)->view;
  const auto* rule = reinterpret_cast<const RuleStmt*>(statement);
  return IsA(statement, RuleStmt) && rule->event == CMD_SELECT ? rule->relation : nullptr;
}

bool may_add_to_table_tree(const Node* statement) {
  return IsA(statement, AlterTableStmt) || ((IsA(statement, CreateStmt) || IsA(statement, CreateForeignTableStmt)) &&
                                            reinterpret_cast<const CreateStmt*>(statement)->inhRelations != NIL);
}

bool may_cascade(const Node* statement) {
  return !IsA(statement, DropStmt) || reinterpret_cast<const DropStmt*>(statement)->behavior == DROP_CASCADE;
}

void after_trigger(const CreateTrigStmt& trigger, bool is_top_level) {
  const std::string_view function =
      pg::own_function_name(pg::call(LookupFuncName, trigger.funcname, 0, nullptr, false));
  if (function == "registration") read_registration(trigger, is_top_level);
  if (function == "feed_row") check_may_feed(relation_of(trigger.relation));
}

void after_ddl(const Node* statement, const Changes& done, bool is_top_level) {
  pg::call(CommandCounterIncrement);
  if (IsA(statement, CreateTrigStmt)) after_trigger(*reinterpret_cast<const CreateTrigStmt*>(statement), is_top_level);
  // pg_upgrade copies the extension's tables as they were.
  if (IsBinaryUpgrade) return;
  if (IsA(statement, RenameStmt)) follow_rename(*reinterpret_cast<const RenameStmt*>(statement));
  if (!done.dropped.empty() || done.dropped_trigger) forget_dropped_queries(may_cascade(statement));
  if (!done.dropped.empty()) clean_up(done.dropped);

  bool is_news = done.dropped_stream;
  for (const Oid relation : done.altered) {
    if (const auto stream = pg::find_stream(relation)) {
      check_stream(*stream);
      is_news = true;
    } else if (const auto query = IsA(statement, AlterTableStmt) ? pg::find_query(relation) : std::nullopt) {
      check_output_table(*query);
    }
  }
  if (done.dropped_child || done.dropped_trigger || may_add_to_table_tree(statement))
    runtime::refresh_following(done.dropped_child);
  if (may_affect_queries(statement) && pg::has_queries()) {
    if (const RangeVar* view = replaced_view(statement)) restart_readers_of_view(relation_of(view));
    refresh_owners();
    runtime::log_event(runtime::RecordKind::kRecheck);
  }
  if (is_news) runtime::log_event(runtime::RecordKind::kCatalog);
  std::vector<Oid> changed = done.dropped;
  changed.insert(changed.end(), done.altered.begin(), done.altered.end());
  if (const RangeVar* view = replaced_view(statement)) changed.push_back(relation_of(view));
  update_nodes_for(statement, changed, done.dropped_child || may_add_to_table_tree(statement));
}

void after_statement(const Node* statement, bool is_top_level) {
  const Changes done = std::exchange(changes, {});
  has_made_database |= IsA(statement, CreatedbStmt);
  if (IsA(statement, CreateSubscriptionStmt) || IsA(statement, AlterSubscriptionStmt)) unsubscribe_own_tables();
  if (IsA(statement, AlterExtensionStmt) && pg::is_installed()) {
    pg::announce_new_version();
    has_changed_extension = true;
  }
  if (IsA(statement, TransactionStmt)) {
    const bool commits = reinterpret_cast<const TransactionStmt*>(statement)->kind == TRANS_STMT_COMMIT_PREPARED;
    if (commits && pg::is_installed()) runtime::wake_worker();
    return;
  }
  const bool has_changed = !done.altered.empty() || !done.dropped.empty() || done.dropped_trigger;
  if (!has_changed && !IsA(statement, CreateTrigStmt) && !may_affect_queries(statement) && !may_rename(statement))
    return;
  if (!IsTransactionState()) return;
  if (pg::is_installed()) {
    after_ddl(statement, done, is_top_level);
  } else {
    has_changed_extension |= done.dropped_stream;
  }
}

void on_utility(PlannedStmt* plan, const char* text, bool read_only_tree, ProcessUtilityContext context,
                ParamListInfo parameters, QueryEnvironment* environment, DestReceiver* receiver,
                QueryCompletion* completion) {
  // Statements that run others may commit, and free the plan.
  const Node* statement = plan->utilityStmt;
  const bool is_watched = context != PROCESS_UTILITY_SUBCOMMAND && !IsA(statement, CallStmt) &&
                          !IsA(statement, DoStmt) && !IsA(statement, VacuumStmt) && !IsA(statement, DiscardStmt);
  if (is_watched) {
    pg::entry([&] {
      refuse_drop_while_linked(statement);
      make_way_for(statement);
      if (IsA(statement, AlterTableStmt)) refuse_fixed_options(*reinterpret_cast<const AlterTableStmt*>(statement));
    });
  }
  (next_utility_hook != nullptr ? next_utility_hook : standard_ProcessUtility)(
      plan, text, read_only_tree, context, parameters, environment, receiver, completion);
  if (is_watched) pg::entry([&] { after_statement(statement, context == PROCESS_UTILITY_TOPLEVEL); });
}

void on_transaction(XactEvent event, void* /*argument*/) {
  changes = {};
  if (event != XACT_EVENT_COMMIT) return;
  if (std::exchange(has_made_database, false)) runtime::look_for_new_databases();
  if (std::exchange(has_changed_extension, false)) runtime::wake_worker();
}

}  // namespace

void watch_ddl() {
  next_utility_hook = std::exchange(ProcessUtility_hook, on_utility);
  next_access_hook = std::exchange(object_access_hook, on_access);
  pg::call(RegisterXactCallback, on_transaction, nullptr);
}

}  // namespace dsms::api
