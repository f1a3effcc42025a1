#include "runtime/output/rewinds.hpp"

#include "pg/guard.hpp"
#include "pg/sql.hpp"

extern "C" {
#include <access/xact.h>
#include <catalog/pg_type_d.h>
#include <utils/lsyscache.h>
#include <utils/xid8.h>
}

namespace dsms::runtime {

namespace {

bool has_rows_from(Oid table, engine::Time instant) {
  const std::string statement =
      fmt::format("SELECT FROM ONLY {0} WHERE {1} OPERATOR(pg_catalog.>=) $1 ORDER BY {1} LIMIT 1",
                  pg::qualified_name(table), pg::quoted(pg::call(get_attname, table, 1, false)));
  return pg::user_sql(statement, {pg::AsTime{instant}}) > 0;
}

int64_t rewinds_of(Oid table) {
  int64_t rewinds = 0;
  pg::system_sql("SELECT max(number) FROM dsms.rewind_log WHERE relation = $1", {table},
                 [&](const pg::Row& row) { rewinds = DatumGetInt64(row[0]); });
  return rewinds;
}

}  // namespace

void append_instants(Oid table, engine::Time first, Progress& progress, const std::function<void()>& insert) {
  // A query that was restored or replaced does not know what its table has.
  const bool is_first_write = progress.last_instant == engine::kBeginning;
  if (is_first_write) progress.rewinds = rewinds_of(table);
  if (is_first_write ? has_rows_from(table, first) : first <= progress.last_instant) {
    // The rows before may be of this same transaction.
    pg::in_subtransaction([&] {
      const pg::Value transaction(XID8OID, FullTransactionIdGetDatum(pg::call(GetCurrentFullTransactionId)));
      pg::system_sql("INSERT INTO dsms.rewind_log VALUES ($1, $2, $3, $4, $5)",
                     {table, ++progress.rewinds, transaction, pg::AsTime{progress.last_instant}, pg::AsTime{first}});
      insert();
    });
  } else {
    insert();
  }
  progress.last_instant = progress.written.instant;
}

}  // namespace dsms::runtime
