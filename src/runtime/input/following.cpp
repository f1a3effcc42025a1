#include "runtime/input/following.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "pg/guard.hpp"
#include "pg/sql.hpp"
#include "runtime/input/table_scan.hpp"
#include "runtime/input/writer.hpp"

extern "C" {
#include <access/xact.h>
#include <catalog/dependency.h>
#include <catalog/pg_inherits.h>
#include <catalog/pg_trigger.h>
#include <commands/trigger.h>
#include <executor/tuptable.h>
#include <nodes/makefuncs.h>
#include <storage/lmgr.h>
#include <storage/proc.h>
#include <utils/inval.h>
#include <utils/lsyscache.h>
#include <utils/rel.h>
}

namespace dsms::runtime {

namespace {

// Each member of a followed table has two triggers, whose argument is the followed table.
constexpr const char* kTriggers = R"(
  SELECT oid, tgrelid, tgenabled = 'A' FROM pg_trigger
  WHERE tgfoid = 'dsms.log_table_change'::regproc AND tgargs = convert_to($1::oid::text, 'SQL_ASCII') || '\x00'::bytea)";

// The table and all under it that hold rows.
std::set<Oid> members_of(Oid table) {
  std::set<Oid> members;
  const List* all = pg::call(find_all_inheritors, table, NoLock, nullptr);
  for (int i = 0; i < list_length(all); ++i) {
    const Oid member = list_nth_oid(all, i);
    const char kind = pg::call(get_rel_relkind, member);
    if (kind == RELKIND_FOREIGN_TABLE || (kind != 0 && pg::call(get_rel_persistence, member) == RELPERSISTENCE_TEMP)) {
      throw pg::Error(ERRCODE_FEATURE_NOT_SUPPORTED,
                      fmt::format("continuous queries cannot follow changes to \"{}\", which is part of \"{}\"",
                                  pg::name_of(member), pg::name_of(table)))
          .detail("It is a foreign or temporary table.");
    }
    if (kind == RELKIND_RELATION) members.insert(member);
  }
  return members;
}

void create_triggers(Oid table, Oid member) {
  pg::call([&] {
    for (const bool for_rows : {true, false}) {
      CreateTrigStmt* trigger = makeNode(CreateTrigStmt);
      trigger->trigname = pstrdup("dsms_follow");
      trigger->funcname = lappend(lappend(NIL, makeString(pstrdup("dsms"))), makeString(pstrdup("log_table_change")));
      trigger->args = lappend(NIL, makeString(psprintf("%u", table)));
      trigger->row = for_rows;
      trigger->timing = TRIGGER_TYPE_AFTER;
      trigger->events =
          for_rows ? TRIGGER_TYPE_INSERT | TRIGGER_TYPE_UPDATE | TRIGGER_TYPE_DELETE : TRIGGER_TYPE_TRUNCATE;
      // Internal, so that dumps leave it out; always on, so that logical replication fires it.
      CreateTriggerFiringOn(trigger, nullptr, member, InvalidOid, InvalidOid, InvalidOid, InvalidOid, InvalidOid,
                            nullptr, true, false, TRIGGER_FIRES_ALWAYS);
      CommandCounterIncrement();
    }
  });
}

void drop_trigger(Oid trigger) {
  const ObjectAddress address{TriggerRelationId, trigger, 0};
  pg::call(performDeletion, &address, DROP_RESTRICT, PERFORM_DELETION_INTERNAL);
  pg::call(CommandCounterIncrement);
}

// What must change for exactly `members` to have working triggers.
struct Repairs {
  Repairs(Oid table, std::set<Oid> members) : missing(std::move(members)) {
    std::map<Oid, std::vector<Oid>> triggers;
    std::map<Oid, int> working;
    pg::system_sql(kTriggers, {table}, [&](const pg::Row& row) {
      triggers[DatumGetObjectId(row[1])].push_back(DatumGetObjectId(row[0]));
      working[DatumGetObjectId(row[1])] += DatumGetBool(row[2]) ? 1 : 0;
    });
    for (const auto& [member, ids] : triggers) {
      if (working[member] != 2 || missing.erase(member) == 0) unwanted.insert(unwanted.end(), ids.begin(), ids.end());
    }
  }

  bool empty() const { return missing.empty() && unwanted.empty(); }

  std::set<Oid> missing;
  std::vector<Oid> unwanted;
};

// Returns whether anything had to change.
bool set_triggers(Oid table, bool is_followed) {
  const auto needed = [&] { return Repairs(table, is_followed ? members_of(table) : std::set<Oid>()); };
  if (needed().empty()) return false;
  // Another session may have been half-way through the same repairs.
  pg::call(LockRelationOid, table, ShareUpdateExclusiveLock);
  const Repairs repairs = needed();
  for (const Oid trigger : repairs.unwanted) drop_trigger(trigger);
  for (const Oid member : repairs.missing) create_triggers(table, member);
  return !repairs.empty();
}

std::vector<int> followed_columns(Oid table) {
  std::vector<int> columns;
  pg::system_sql("SELECT DISTINCT unnest(columns) FROM dsms.followed_tables WHERE relation = $1 ORDER BY 1", {table},
                 [&](const pg::Row& row) { columns.push_back(DatumGetInt32(row[0])); });
  return columns;
}

// By followed table and member. An entry lasts until the member's cache entry is invalidated.
std::map<std::pair<Oid, Oid>, std::shared_ptr<const ColumnMap>> column_maps;

void forget_column_maps(Datum /*argument*/, Oid member) {
  std::erase_if(column_maps, [&](const auto& map) { return member == InvalidOid || map.first.second == member; });
}

std::shared_ptr<const ColumnMap> column_map(Oid table, Relation member) {
  static bool registered = false;
  if (!std::exchange(registered, true)) pg::call(CacheRegisterRelcacheCallback, forget_column_maps, Datum{0});
  const std::pair key(table, RelationGetRelid(member));
  if (const auto found = column_maps.find(key); found != column_maps.end()) return found->second;
  // The open chunk may have been started with other columns.
  close_chunks();
  auto map = std::make_shared<const ColumnMap>(table, followed_columns(table), member);
  return column_maps[key] = std::move(map);
}

// Returns the tables that the query followed.
std::vector<Oid> forget_tables(Oid query) {
  return pg::system_oids("DELETE FROM dsms.followed_tables WHERE query = $1 RETURNING relation", {query});
}

void release_unread(const std::vector<Oid>& tables) {
  for (const Oid table : tables) {
    pg::call(LockRelationOid, table, ShareUpdateExclusiveLock);
    if (pg::system_sql("SELECT FROM dsms.followed_tables WHERE relation = $1", {table}) == 0)
      set_triggers(table, false);
  }
}

bool is_table(const plan::Input& input) { return input.source.kind == plan::Source::Kind::kTable; }

}  // namespace

void follow_tables(Oid query, const plan::Plan& plan) {
  close_chunks();
  const std::vector<Oid> before = forget_tables(query);
  for (const plan::Input& input : plan.inputs) {
    if (!is_table(input)) continue;
    const Oid table = input.source.relation;
    pg::call(LockRelationOid, table, ShareRowExclusiveLock);
    pg::call(find_all_inheritors, table, ShareRowExclusiveLock, nullptr);
    pg::system_sql("INSERT INTO dsms.followed_tables VALUES ($1, $2, $3)", {query, table, input.columns});
    if (set_triggers(table, true)) log_event(RecordKind::kTableReload, table);
    for (const Oid member : members_of(table)) pg::call(CacheInvalidateRelcacheByRelid, member);
  }
  release_unread(before);
  pg::call(CommandCounterIncrement);
}

bool follows_tables(Oid query, const plan::Plan& plan, SnapshotData* snapshot) {
  return std::ranges::all_of(plan.inputs, [&](const plan::Input& input) {
    const Oid table = input.source.relation;
    return !is_table(input) ||
           (pg::system_sql("SELECT FROM dsms.followed_tables WHERE query = $1 AND relation = $2 AND columns @> $3",
                           {query, table, input.columns}, nullptr, snapshot) > 0 &&
            Repairs(table, members_of(table)).empty());
  });
}

void unfollow_tables(Oid query) { release_unread(forget_tables(query)); }

void refresh_following(bool child_was_dropped) {
  for (const Oid table :
       pg::system_oids("SELECT DISTINCT relation FROM dsms.followed_tables JOIN pg_class c ON c.oid = relation")) {
    const bool changed = set_triggers(table, true);
    if (changed || (child_was_dropped && pg::call(has_subclass, table))) log_event(RecordKind::kTableReload, table);
  }
}

void log_triggered_change(const TriggerData& trigger) {
  const Oid table = atooid(trigger.tg_trigger->tgargs[0]);
  if (TRIGGER_FIRED_BY_TRUNCATE(trigger.tg_event)) return log_event(RecordKind::kTableReload, table);
  const std::shared_ptr<const ColumnMap> map = column_map(table, trigger.tg_relation);
  const auto log_row = [&](TupleTableSlot* row, engine::Weight weight) {
    pg::call(slot_getallattrs, row);
    log_table_change(table, map->attributes, {row->tts_values, row->tts_isnull, map->places, weight});
  };
  log_row(trigger.tg_trigslot, TRIGGER_FIRED_BY_INSERT(trigger.tg_event) ? 1 : -1);
  if (TRIGGER_FIRED_BY_UPDATE(trigger.tg_event)) log_row(trigger.tg_newslot, 1);
}

}  // namespace dsms::runtime
