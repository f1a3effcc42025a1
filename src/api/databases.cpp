#include "api/databases.hpp"

#include "pg/catalog.hpp"
#include "pg/guard.hpp"
#include "pg/sql.hpp"
#include "runtime/worker/launcher.hpp"

extern "C" {
#include <access/xlog.h>
#include <catalog/pg_subscription_rel.h>
#include <commands/defrem.h>
#include <miscadmin.h>
#include <nodes/parsenodes.h>
}

namespace dsms::api {

namespace {

// Nobody gets to stop a worker with a statement that they may not run.
constexpr const char* kPermittedDatabase = R"(
  SELECT oid FROM pg_database
  WHERE datname = $1
    AND (pg_has_role($2::oid, datdba, 'USAGE')
         OR $3 AND datistemplate AND (SELECT rolcreatedb FROM pg_roles WHERE oid = $2::oid)))";

constexpr const char* kSubscribedOwnTables = R"(
  SELECT srsubid, srrelid FROM pg_subscription_rel JOIN pg_class c ON c.oid = srrelid
  WHERE relnamespace = 'dsms'::regnamespace
    AND srsubid NOT IN (SELECT s.oid FROM pg_subscription s JOIN dsms.node_catalog ON link = subname))";

const char* database_to_vacate(const Node* statement) {
  if (IsA(statement, DropdbStmt)) return reinterpret_cast<const DropdbStmt*>(statement)->dbname;
  if (const auto* rename = reinterpret_cast<const RenameStmt*>(statement); IsA(statement, RenameStmt)) {
    return rename->renameType == OBJECT_DATABASE ? rename->subname : nullptr;
  }
  if (const auto* alter = reinterpret_cast<const AlterDatabaseStmt*>(statement); IsA(statement, AlterDatabaseStmt)) {
    for (const DefElem* option : pg::Elements<DefElem>(alter->options)) {
      if (strcmp(option->defname, "tablespace") == 0) return alter->dbname;
    }
  }
  if (!IsA(statement, CreatedbStmt)) return nullptr;
  for (DefElem* option : pg::Elements<DefElem>(reinterpret_cast<const CreatedbStmt*>(statement)->options)) {
    if (strcmp(option->defname, "template") == 0 && option->arg != nullptr) return pg::call(defGetString, option);
  }
  return "template1";
}

}  // namespace

void make_way_for(const Node* statement) {
  const char* name = database_to_vacate(statement);
  if (name == nullptr || RecoveryInProgress()) return;
  const bool is_copied = IsA(statement, CreatedbStmt);
  for (const Oid database : pg::system_oids(kPermittedDatabase, {name, GetUserId(), is_copied}))
    runtime::vacate_database(database, is_copied);
}

void unsubscribe_own_tables() {
  if (!pg::is_installed()) return;
  pg::system_sql(kSubscribedOwnTables, {}, [](const pg::Row& row) {
    pg::call(RemoveSubscriptionRel, DatumGetObjectId(row[0]), DatumGetObjectId(row[1]));
  });
}

}  // namespace dsms::api
