// The foreign-data wrapper whose tables are streams.
#include "api/call.hpp"
#include "api/stream_scan.hpp"
#include "api/stream_writes.hpp"

extern "C" {
#include <access/reloptions.h>
#include <catalog/pg_foreign_server_d.h>
#include <catalog/pg_foreign_table_d.h>
#include <commands/defrem.h>
#include <foreign/fdwapi.h>
#include <miscadmin.h>
}

namespace dsms::api {

namespace {

void refuse_change(PlannerInfo* /*planner*/, Index /*index*/, RangeTblEntry* stream, Relation /*table*/) {
  pg::entry([&] {
    throw pg::Error(ERRCODE_WRONG_OBJECT_TYPE,
                    fmt::format("the rows of stream \"{}\" cannot be changed or deleted", pg::name_of(stream->relid)))
        .hint(
            "Rows leave a query's windows by themselves, and dsms.reset() empties them. Keep rows that change in a "
            "table.");
  });
}

}  // namespace

DSMS_FUNCTION(stream_handler) {
  FdwRoutine* routine = pg::call([] { return makeNode(FdwRoutine); });
  add_scan_callbacks(*routine);
  add_write_callbacks(*routine);
  routine->AddForeignUpdateTargets = refuse_change;
  call.set_result({InvalidOid, PointerGetDatum(routine)});
}

DSMS_FUNCTION(stream_validator) {
  const Oid catalog = DatumGetObjectId(call.info()->args[1].value);
  // Its tables would take rows, but be no streams.
  if (catalog == ForeignServerRelationId && pg::is_installed() && !IsBinaryUpgrade) {
    throw pg::Error(ERRCODE_FEATURE_NOT_SUPPORTED, "streams have only the server dsms_streams, which has no options")
        .hint("Make streams with dsms.create_stream().");
  }
  pg::StreamEntry stream;
  for (DefElem* option : pg::Elements<DefElem>(pg::call(untransformRelOptions, call.info()->args[0].value))) {
    if (catalog != ForeignTableRelationId) {
      throw pg::Error(ERRCODE_FDW_INVALID_OPTION_NAME, fmt::format("invalid option \"{}\"", option->defname));
    }
    stream.set_option(option->defname, pg::call(defGetString, option));
  }
}

}  // namespace dsms::api
