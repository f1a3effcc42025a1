#include "cql/tree/markers.hpp"
#include "pg/catalog.hpp"

#include <map>
#include <string_view>

extern "C" {
#include <catalog/pg_type.h>
#include <nodes/makefuncs.h>
#include <utils/lsyscache.h>
}

namespace dsms::cql {

namespace {

constexpr const char* kInstantMarker = "cql_instant";

Query* subquery_of(const Query* query, const Node* item) {
  const auto* reference = DSMS_NODE_IF(RangeTblRef, item);
  return reference == nullptr ? nullptr : range_entry(query, reference->rtindex)->subquery;
}

bool is_bare_select(const Query* query) {
  return query != nullptr && query->targetList == NIL && query->jointree->fromlist == NIL &&
         query->jointree->quals == nullptr && query->setOperations == nullptr && query->havingQual == nullptr;
}

}  // namespace

Marker marker_of(const Node* node) {
  static const std::map<std::string_view, Marker> markers = {{"cql_window", Marker::kWindow},
                                                             {"cql_now", Marker::kNow},
                                                             {"cql_auto_window", Marker::kAutoWindow},
                                                             {"window_length", Marker::kWindowLength},
                                                             {"window_error", Marker::kWindowError},
                                                             {"cql_sample", Marker::kSample},
                                                             {"cql_distinct", Marker::kDistinct},
                                                             {"sampling_rate", Marker::kSamplingRate},
                                                             {"error_bound", Marker::kErrorBound},
                                                             {kInstantMarker, Marker::kInstant},
                                                             {"cql_pattern", Marker::kPattern},
                                                             {"cql_match", Marker::kMatch},
                                                             {"cql_time", Marker::kLevelPart},
                                                             {"cql_period", Marker::kLevelPart},
                                                             {"cql_leaf", Marker::kLevelPart},
                                                             {"cql_ancestor", Marker::kLevelPart},
                                                             {"cql_level", Marker::kLevelPart},
                                                             {"cql_drilldown", Marker::kLevelPart},
                                                             {"cql_members", Marker::kLevelPart},
                                                             {"cql_level_name", Marker::kLevelPart},
                                                             {"continuous", Marker::kContinuous},
                                                             {"periodic", Marker::kPeriodic},
                                                             {"istream", Marker::kIstream},
                                                             {"dstream", Marker::kDstream},
                                                             {"rstream", Marker::kRstream},
                                                             {"window_start", Marker::kWindowStart},
                                                             {"window_end", Marker::kWindowEnd},
                                                             {"wtime", Marker::kWindowEnd},
                                                             {"window_complete", Marker::kWindowComplete},
                                                             {"longest_prefix", Marker::kLongestPrefix}};
  const auto* call = DSMS_NODE_IF(FuncExpr, node);
  if (call == nullptr) return Marker::kNone;
  const auto found = markers.find(pg::own_function_name(call->funcid));
  return found == markers.end() ? Marker::kNone : found->second;
}

pg::Error misplaced(Marker marker, const Node* call, const Origin& origin) {
  const char* hint = "Write windows in square brackets after a stream, and ISTREAM, DSTREAM or RSTREAM round a query.";
  if (marker == Marker::kLongestPrefix) {
    hint =
        "Use it as the condition of a join: addresses [LEFT] JOIN networks ON dsms.longest_prefix(address, network).";
  } else if (marker == Marker::kLevelPart) {
    hint = "A row's level can be read in the select list and HAVING of SELECT CONTINUOUS or PERIODIC.";
  } else if (marker == Marker::kPattern || marker == Marker::kMatch) {
    hint = "Write MATCH_RECOGNIZE after a stream.";
  } else if (marker == Marker::kWindowLength || marker == Marker::kWindowError) {
    hint = "Use it in the select list or HAVING of a query over RANGE AUTO, outside aggregates.";
  } else if (marker == Marker::kSamplingRate) {
    hint = "Use it in the select list or HAVING, outside aggregates, of a query that runs natively.";
  } else if (marker == Marker::kErrorBound) {
    hint = "Give it a count, or a sum or avg of numbers, with no DISTINCT, in a query whose aggregates run natively.";
  } else if (marker >= Marker::kWindowStart && marker <= Marker::kWindowComplete) {
    hint = "Use it in the select list of a query that has a window, outside aggregates.";
  }
  const char* name = pg::call(get_func_name, DSMS_NODE_IF(FuncExpr, call)->funcid);
  return origin.at(
      location_of(call),
      pg::Error(ERRCODE_SYNTAX_ERROR, fmt::format("{}.{}() cannot be called here", kSchema, name)).hint(hint));
}

FuncExpr* window_of(const Query* query, const JoinExpr* join) {
  if (join->jointype != JOIN_INNER || !is_bare_select(subquery_of(query, join->rarg))) return nullptr;
  const Marker marker = marker_of(join->quals);
  return marker == Marker::kWindow || marker == Marker::kNow || marker == Marker::kAutoWindow
             ? castNode(FuncExpr, join->quals)
             : nullptr;
}

FuncExpr* sample_of(const Query* query, const JoinExpr* join) {
  if (join->jointype != JOIN_INNER || !is_bare_select(subquery_of(query, join->rarg))) return nullptr;
  const Marker marker = marker_of(join->quals);
  return marker == Marker::kSample || marker == Marker::kDistinct ? castNode(FuncExpr, join->quals) : nullptr;
}

Marker operator_of(const Query* query) {
  const List* from = query->jointree->fromlist;
  if (list_length(from) != 1 || subquery_of(query, static_cast<Node*>(linitial(from))) == nullptr) return Marker::kNone;
  const Marker marker = marker_of(query->jointree->quals);
  return marker >= Marker::kIstream ? marker : Marker::kNone;
}

Var* instant_source(const Node* node) {
  if (marker_of(node) != Marker::kInstant) return nullptr;
  auto* row = DSMS_NODE_IF(Var, linitial(DSMS_NODE_IF(FuncExpr, node)->args));
  return row != nullptr && row->varattno == InvalidAttrNumber ? row : nullptr;
}

Node* make_instant(Var* stream) {
  const Oid marker = pg::own_function(kInstantMarker);
  return pg::call([&] {
    FuncExpr* call =
        makeFuncExpr(marker, TIMESTAMPTZOID, lappend(NIL, stream), InvalidOid, InvalidOid, COERCE_EXPLICIT_CALL);
    call->location = stream->location;
    return as_node(call);
  });
}

}  // namespace dsms::cql
