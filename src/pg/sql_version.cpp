#include "pg/sql_version.hpp"

#include "pg/catalog.hpp"
#include "pg/catalog_age.hpp"
#include "pg/values.hpp"

extern "C" {
#include <access/genam.h>
#include <access/htup_details.h>
#include <access/table.h>
#include <catalog/pg_extension.h>
#include <miscadmin.h>
#include <utils/builtins.h>
#include <utils/fmgroids.h>
#include <utils/inval.h>
#include <utils/rel.h>
}

namespace dsms::pg {

namespace {

constexpr std::string_view kSqlVersion = DSMS_VERSION;

// Inside `call`. nullptr if the extension has just been dropped.
const char* installed_version() {
  Relation catalog = table_open(ExtensionRelationId, AccessShareLock);
  ScanKeyData key;
  ScanKeyInit(&key, Anum_pg_extension_extname, BTEqualStrategyNumber, F_NAMEEQ, CStringGetDatum("stream_dsms"));
  SysScanDesc scan = systable_beginscan(catalog, ExtensionNameIndexId, true, nullptr, 1, &key);
  const char* version = nullptr;
  if (HeapTuple row = systable_getnext(scan)) {
    bool is_null = false;
    version = TextDatumGetCString(heap_getattr(row, Anum_pg_extension_extversion, RelationGetDescr(catalog), &is_null));
  }
  systable_endscan(scan);
  table_close(catalog, AccessShareLock);
  return version;
}

}  // namespace

std::optional<Error> version_mismatch() {
  static uint64_t matched_at = 0;
  const uint64_t age = catalog_age();
  // pg_upgrade brings the old version along, for ALTER EXTENSION to update afterwards.
  if (matched_at == age || IsBinaryUpgrade || !is_installed()) return std::nullopt;
  const char* installed = call(installed_version);
  if (installed == nullptr || installed == kSqlVersion) {
    matched_at = age;
    return std::nullopt;
  }
  return Error(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
               fmt::format("this database has version {} of stream_dsms, but the server has loaded version {}",
                           installed, kSqlVersion))
      .hint("Run ALTER EXTENSION stream_dsms UPDATE. If the database's version is the newer, restart the server.");
}

void check_version() {
  if (std::optional<Error> mismatch = version_mismatch()) throw std::move(*mismatch);
}

void announce_new_version() { call(CacheInvalidateRelcacheByRelid, ExtensionRelationId); }

}  // namespace dsms::pg
