// What happens when ordinary SQL calls a function that has a meaning only in a continuous query.
#include "cql/tree/markers.hpp"

#include "api/call.hpp"

extern "C" {
#include <nodes/supportnodes.h>
#include <utils/lsyscache.h>
}

namespace dsms::api {

namespace {

// For the markers that users call by name. The others stand for clauses, in views that users did not write.
const char* hint_for(cql::Marker marker) {
  using enum cql::Marker;
  switch (marker) {
    case kErrorBound:
    case kSamplingRate:
      return "It tells how a query has sampled its streams. Put it in the select list of the query that you give to "
             "dsms.register_query(). For the error of a sketch, call dsms.sketch_error().";
    case kWindowStart:
    case kWindowEnd:
    case kWindowComplete:
    case kWindowLength:
    case kWindowError:
      return "Put it in the select list of the query that you give to dsms.register_query(), and it becomes a column "
             "of that query's table.";
    case kLongestPrefix:
      return "In ordinary SQL, join on address <<= network, and keep the row with the greatest masklen(network).";
    default: return nullptr;
  }
}

pg::Error outside_cql() {
  return pg::Error(ERRCODE_WRONG_OBJECT_TYPE, "windows and the other parts of CQL work only in a continuous query")
      .hint("Start one with dsms.register_query(), and select from that query's table.");
}

}  // namespace

// The body of every marker.
DSMS_FUNCTION(marker) { throw outside_cql(); }

// The planner asks this to simplify a marker's call, so a statement that holds one is refused before it runs.
DSMS_FUNCTION(marker_support) {
  const auto* request = DSMS_NODE_IF(SupportRequestSimplify, DatumGetPointer(call.info()->args[0].value));
  const char* hint = request == nullptr ? nullptr : hint_for(cql::marker_of(cql::as_node(request->fcall)));
  if (hint == nullptr) throw outside_cql();
  const char* name = pg::call(get_func_name, request->fcall->funcid);
  throw pg::Error(ERRCODE_WRONG_OBJECT_TYPE, fmt::format("dsms.{}() works only in a continuous query", name))
      .hint(hint);
}

}  // namespace dsms::api
