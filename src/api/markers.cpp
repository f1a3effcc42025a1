#include "pg/guard.hpp"

extern "C" {

// The body of every marker, and their planner support function: so a view that holds one is refused before it runs.
PG_FUNCTION_INFO_V1(dsms_marker);
Datum dsms_marker(FunctionCallInfo /*fcinfo*/) {
  return dsms::pg::entry([]() -> Datum {
    throw dsms::pg::Error(ERRCODE_WRONG_OBJECT_TYPE,
                          "windows and the other parts of CQL work only in a continuous query")
        .hint("Start one with dsms.register_query(), and select from that query's table.");
  });
}
}
