#include "cql/meaning/window_functions.hpp"

#include <algorithm>

#include "cql/expression/expression.hpp"
#include "cql/tree/references.hpp"
#include "cql/tree/synthesis.hpp"

extern "C" {
#include <catalog/pg_aggregate.h>
#include <catalog/pg_type.h>
#include <nodes/nodeFuncs.h>
#include <optimizer/optimizer.h>
#include <utils/fmgroids.h>
#include <utils/timestamp.h>
}

namespace dsms::cql {

namespace {

using engine::OverCall;

// Whether a query gives a stream must not depend on anybody's code, so only literals and built-in casts are read.
const Const* literal_of(Node* expression) {
  const auto* cast = DSMS_NODE_IF(FuncExpr, expression);
  if (cast != nullptr && cast->funcid == F_INT8_INT4 && IsA(linitial(cast->args), Const)) {
    expression = pg::call(eval_const_expressions, nullptr, expression);
  }
  const auto* constant = DSMS_NODE_IF(Const, expression);
  return constant != nullptr && !constant->constisnull ? constant : nullptr;
}

std::optional<int64_t> row_count_of(Node* expression) {
  const Const* literal = literal_of(expression);
  if (literal == nullptr) return std::nullopt;
  const int64_t rows =
      literal->consttype == INT4OID ? DatumGetInt32(literal->constvalue) : DatumGetInt64(literal->constvalue);
  return rows >= 0 && rows <= PG_INT32_MAX ? std::optional(rows) : std::nullopt;
}

enum class Fit : uint8_t { kExact, kAtLeast };

// Days and months have no fixed length.
std::optional<engine::Duration> length_of(Node* expression, Fit fit) {
  constexpr int64_t kLongestMonth = 31;
  const Const* literal = literal_of(expression);
  if (literal == nullptr || literal->consttype != INTERVALOID) return std::nullopt;
  const Interval* length = DatumGetIntervalP(literal->constvalue);
  if (length->month < 0 || length->day < 0 || length->time < 0) return std::nullopt;
  const int64_t days = length->month * kLongestMonth + length->day;
  if (days > (fit == Fit::kExact ? 0 : engine::kLongestDuration / USECS_PER_DAY) ||
      length->time > engine::kLongestDuration) {
    return std::nullopt;
  }
  // One more day allows for changes to the time zone's offset.
  return length->time + (days > 0 ? days + 1 : 0) * USECS_PER_DAY;
}

std::optional<OverCall> framed(OverCall::Kind kind, const WindowClause* window, Fit fit = Fit::kExact) {
  const int options = window->frameOptions;
  if ((options & FRAMEOPTION_END_CURRENT_ROW) == 0 || (options & (FRAMEOPTION_EXCLUSION | FRAMEOPTION_GROUPS)) != 0) {
    return std::nullopt;
  }
  OverCall call{.kind = kind, .peers = (options & FRAMEOPTION_RANGE) != 0};
  if ((options & FRAMEOPTION_START_UNBOUNDED_PRECEDING) != 0) return call;
  std::optional<int64_t>& start = call.peers ? call.range : call.rows;
  if ((options & FRAMEOPTION_START_CURRENT_ROW) != 0) {
    start = 0;
  } else {
    start = call.peers ? length_of(window->startOffset, fit) : row_count_of(window->startOffset);
  }
  return start ? std::optional(call) : std::nullopt;
}

}  // namespace

std::vector<WindowFunc*> calls_over(const WindowClause* window, const List* targets) {
  std::vector<WindowFunc*> calls;
  walk(targets, [&](Node* node, int /*depth*/) {
    auto* call = DSMS_NODE_IF(WindowFunc, node);
    if (call != nullptr && call->winref == window->winref &&
        std::ranges::none_of(calls, [&](const WindowFunc* other) { return pg::call(equal, call, other); })) {
      calls.push_back(call);
    }
    return !IsA(node, Query);
  });
  return calls;
}

std::optional<engine::Numbering> numbering_of(const WindowFunc* call) {
  switch (call->winfnoid) {
    case F_ROW_NUMBER: return engine::Numbering::kRowNumber;
    case F_RANK_: return engine::Numbering::kRank;
    case F_DENSE_RANK_: return engine::Numbering::kDenseRank;
    default: return std::nullopt;
  }
}

Aggref* native_aggregate_of(const WindowFunc* call) {
  if (!call->winagg) return nullptr;
  Aggref* aggregate = pg::call([] { return makeNode(Aggref); });
  aggregate->aggfnoid = call->winfnoid;
  aggregate->aggtype = call->wintype;
  aggregate->aggcollid = call->wincollid;
  aggregate->inputcollid = call->inputcollid;
  aggregate->aggfilter = call->aggfilter;
  aggregate->aggstar = call->winstar;
  aggregate->aggkind = AGGKIND_NORMAL;
  aggregate->location = call->location;
  for (Node* argument : pg::Elements<Node>(call->args)) {
    append(aggregate->args, make_target(argument, list_length(aggregate->args) + 1));
    aggregate->aggargtypes = pg::call([&] { return lappend_oid(aggregate->aggargtypes, exprType(argument)); });
  }
  return is_native(aggregate) ? aggregate : nullptr;
}

bool frames_whole_partition(const WindowClause* window) {
  const int options = window->frameOptions;
  if ((options & FRAMEOPTION_START_UNBOUNDED_PRECEDING) == 0 || (options & FRAMEOPTION_EXCLUSION) != 0) return false;
  const bool all_are_peers = window->orderClause == NIL && (options & FRAMEOPTION_RANGE) != 0;
  return (options & FRAMEOPTION_END_UNBOUNDED_FOLLOWING) != 0 || all_are_peers;
}

std::optional<OverCall> running_call(const WindowFunc* call, const WindowClause* window) {
  if (const auto numbering = numbering_of(call)) {
    return OverCall{.kind = OverCall::Kind::kNumber, .numbering = *numbering};
  }
  switch (call->winfnoid) {
    case F_LAG_ANYELEMENT: return OverCall{.kind = OverCall::Kind::kLag, .rows = 1};
    case F_LAG_ANYELEMENT_INT4:
    case F_LAG_ANYCOMPATIBLE_INT4_ANYCOMPATIBLE: {
      const auto rows = row_count_of(static_cast<Node*>(lsecond(call->args)));
      return rows ? std::optional(OverCall{.kind = OverCall::Kind::kLag, .rows = rows}) : std::nullopt;
    }
    case F_FIRST_VALUE: return framed(OverCall::Kind::kFirstValue, window);
    default: return native_aggregate_of(call) != nullptr ? framed(OverCall::Kind::kAggregate, window) : std::nullopt;
  }
}

std::optional<OverCall> hosted_call(const WindowFunc* call, const WindowClause* window) {
  if (!call->winagg && call->winfnoid != F_FIRST_VALUE && call->winfnoid != F_LAST_VALUE) return std::nullopt;
  std::optional<OverCall> hosted = framed(OverCall::Kind::kHosted, window, Fit::kAtLeast);
  if (hosted && !hosted->rows && !hosted->range) hosted->rows = kAllRows;
  return hosted;
}

}  // namespace dsms::cql
