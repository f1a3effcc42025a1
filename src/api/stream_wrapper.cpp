// The foreign-data wrapper whose tables are streams.
#include "api/call.hpp"
#include "api/stream_scan.hpp"
#include "api/stream_writes.hpp"

extern "C" {
#include <access/reloptions.h>
#include <catalog/pg_foreign_table_d.h>
#include <commands/defrem.h>
#include <foreign/fdwapi.h>
}

namespace dsms::api {

DSMS_FUNCTION(stream_handler) {
  FdwRoutine* routine = pg::call([] { return makeNode(FdwRoutine); });
  add_scan_callbacks(*routine);
  add_write_callbacks(*routine);
  call.set_result({InvalidOid, PointerGetDatum(routine)});
}

DSMS_FUNCTION(stream_validator) {
  pg::StreamEntry stream;
  for (DefElem* option : pg::Elements<DefElem>(pg::call(untransformRelOptions, call.info()->args[0].value))) {
    if (DatumGetObjectId(call.info()->args[1].value) != ForeignTableRelationId) {
      throw pg::Error(ERRCODE_FDW_INVALID_OPTION_NAME, fmt::format("invalid option \"{}\"", option->defname));
    }
    stream.set_option(option->defname, pg::call(defGetString, option));
  }
}

}  // namespace dsms::api
