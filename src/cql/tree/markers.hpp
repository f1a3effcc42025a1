// Finds windows, operators and `instant` in an analysed query, where marker functions stand for them.
#pragma once

#include "cql/tree/text.hpp"
#include "cql/tree/tree.hpp"

namespace dsms::cql {

enum class Marker : uint8_t {
  kNone,
  kWindow,
  kNow,
  kAutoWindow,
  kWindowLength,
  kWindowError,
  kSample,
  kDistinct,
  kSamplingRate,
  kErrorBound,
  kInstant,
  kPattern,
  kMatch,
  kLevelPart,
  kWindowStart,
  kWindowEnd,
  kWindowComplete,
  kLongestPrefix,
  kIstream,
  kDstream,
  kRstream,
  kContinuous,
  kPeriodic
};

// The arguments of dsms.cql_window. All from kPartitionBy on are columns.
enum WindowArgument : uint8_t { kRange, kSlide, kStartAt, kRows, kSessionGap, kSessionMax, kPartitionBy };

// Those of dsms.cql_auto_window. The second is kSlide.
constexpr WindowArgument kTolerance{0};
constexpr WindowArgument kLongest{2};
constexpr WindowArgument kMemory{3};

constexpr const char* kSchema = "dsms";
constexpr const char* kInstantColumn = "instant";

Marker marker_of(const Node* node);
// For a call of a marker where it stands for nothing.
pg::Error misplaced(Marker marker, const Node* call, const Origin& origin);

// The marker, if the join stands for a window on its left side.
FuncExpr* window_of(const Query* query, const JoinExpr* join);
// The same for [SAMPLE ...] and [DISTINCT ...].
FuncExpr* sample_of(const Query* query, const JoinExpr* join);

// The operator, if the query's FROM and WHERE stand for one. Its operand is then the one subquery in FROM.
Marker operator_of(const Query* query);

// The whole-row reference to the stream, if the node stands for a stream's `instant`.
Var* instant_source(const Node* node);
Node* make_instant(Var* stream);

}  // namespace dsms::cql
