// The logical plan: a tree of immutable nodes. Each column has one id throughout, and two nodes never make the same id.
#pragma once

#include <array>
#include <variant>

#include "engine/aggregate/aggregate.hpp"
#include "engine/data/window_spec.hpp"
#include "engine/expression/procedure.hpp"
#include "engine/operator/ranking.hpp"
#include "plan/constraint.hpp"

namespace dsms::engine {
struct RollupSpec;
struct PatternSpec;
struct SizingSpec;
}  // namespace dsms::engine

namespace dsms::plan {

using engine::ColumnId;
using engine::ExprPtr;
using engine::Field;
using engine::Fields;

// A stream is ordered and only gains rows. A relation changes by weighted rows.
enum class Edge : uint8_t { kStream, kRelation };

// When a relation is evaluated: at every instant, or only where one of the windows slides. A stored table has neither.
struct Schedule {
  bool every_instant = false;
  std::vector<engine::WindowSpec> slides;
};

struct Source {
  enum class Kind : uint8_t { kStream, kTable, kStreamQuery, kRelationQuery, kPart };

  Kind kind = Kind::kStream;
  uint32_t relation = 0;  // the host's number for it
  std::string name;
  Schedule schedule;    // of a relation query
  Promises promises{};  // of a stream
};

// The column number of a row's time, in a stream or a stream query.
constexpr int kRowTime = 0;

// Field i is the source's column `columns[i]`: an attribute number, or a place in a query's select list from 1.
struct Scan {
  Source source;
  std::vector<int> columns;
};

// Makes a relation of a stream, with the same fields.
struct Window {
  engine::WindowSpec spec;
  std::vector<ColumnId> partition;
  ColumnId time = 0;  // the rows' time
  // Set by the planner, where a row of a session stands for several: the time of the last of them.
  std::optional<ColumnId> last_time{};
};

struct Filter {
  ExprPtr condition;
};

// Field i is `values[i]`. A field that only passes a column on may keep its id.
struct Compute {
  std::vector<ExprPtr> values;
};

// The fields are the keys, then the calls, all with new ids. With no keys there is always one row.
struct Aggregate {
  std::vector<ExprPtr> keys;
  std::vector<engine::AggregateCall> calls;
  // Set by the planner: takes a stream, and gives one with a row for each group in each of this window's panes.
  std::optional<engine::WindowSpec> panes{};
  bool partial = false;      // a later Aggregate combines the results
  engine::Batch standing{};  // set by the planner: the keys of groups that have a row even when they are empty
  // Set by the planner. The inputs of the rules follow the node's own.
  engine::ExpiryRules expiry{};
};

// An Aggregate and its [RANGE AUTO] in one. The input is a stream of the keys and the arguments. The fields are the
// spec's results, then the window's length in microseconds, and its error.
struct SizedAggregate {
  std::shared_ptr<const engine::SizingSpec> spec;
};

// GROUPING SETS. The fields are those of an Aggregate, and then an integer: the number of the row's set, from 0.
struct GroupingSets {
  std::vector<ExprPtr> keys;
  std::vector<engine::AggregateCall> calls;
  std::vector<std::vector<size_t>> sets;  // places in `keys`; the other keys are NULL
};

// The fields are those of both inputs, but for the later kinds, which give each row of the first input once at most.
enum class JoinKind : uint8_t {
  kInner,
  kLeft,
  kRight,
  kFull,
  kSemi,    // the first input's fields
  kAnti,    // the same
  kMark,    // the same, then a new boolean: whether the row has a match
  kSingle,  // both inputs' fields, then a new boolean: whether it has several. Unless it has one, the second's are NULL
};

// One input may be a stream, if the other's unmatched rows are not kept: each of its rows is matched as of its own
// instant, and the result is a stream.
struct Join {
  JoinKind kind = JoinKind::kInner;
  ExprPtr condition;
  // Taken out of the condition by the planner: equalities, or one kWithin, between a column of each input.
  std::vector<ExprPtr> keys{};
  // For kMark, as in `x = ANY (...)`: the mark is then the three-valued OR of this over the row's matches.
  ExprPtr test{};
  // For kInner and kLeft: a kWithin of an address of the first input and a network of the second. It is one more term
  // of the condition, and of a row's matches only those with the longest network are kept.
  ExprPtr longest{};
  // Set by the planner. The inputs of the rules follow the node's own two.
  std::array<engine::ExpiringSide, 2> expiry{};

  bool drops_rows() const { return !expiry[0].rules.empty() || !expiry[1].rules.empty(); }
};

// The inputs have the same edge, and their fields match by position. The fields have new ids.
struct UnionAll {};

// Of two relations, as for UnionAll.
struct SetOperation {
  enum class Kind : uint8_t { kExcept, kIntersect };
  Kind kind = Kind::kExcept;
  bool all = false;
};

// The rows of a relation whose number within their partition is above `offset` and at most `offset + limit`.
// The fields are the input's, then a new bigint: that number. Rows that tie are in the canonical order of their fields.
struct TopK {
  std::vector<ColumnId> partition;
  std::vector<engine::SortKey> order;
  int64_t offset = 0;
  std::optional<int64_t> limit{};
  engine::Numbering numbering = engine::Numbering::kRowNumber;
  bool with_ties = false;        // for kRowNumber: also the rows that tie with the last
  bool numbered = true;          // cleared by the planner, with the last field, if nothing reads it
  engine::ExpiryRules expiry{};  // as in an Aggregate
};

// Window functions on a stream, in order of time and then of arrival. The fields are the input's, then the calls'.
struct Over {
  std::vector<ColumnId> partition;
  ColumnId time = 0;
  std::vector<engine::OverCall> calls;
};

// MATCH_RECOGNIZE, on a stream. The fields are some of the pattern's reads, and then the instant.
struct Match {
  std::shared_ptr<const engine::PatternSpec> pattern;
};

// Calls the procedure for each key that some input has, on the inputs' rows with that key, in canonical order. Keys
// match as in GROUP BY. An input with no keys is passed whole; if none has any, there is always one call.
// The inputs are relations. The fields are the procedure's results, with new ids.
struct General {
  engine::ProcedurePtr procedure;
  std::vector<std::vector<ColumnId>> keys;  // for each input
};

// Calls the procedure for each row of the first input, as LATERAL does: on one row of `arguments`, and on the whole of
// any other inputs, which are relations. The fields are the first input's, then the results. A stream stays a stream.
struct Apply {
  engine::ProcedurePtr procedure;
  std::vector<ColumnId> arguments;
  bool keeps_empty = false;  // a call that gives no row gives one of NULLs
};

// Made by the planner: each row once for each list. The fields are the input's, then the list's values.
struct Expand {
  std::vector<std::vector<ExprPtr>> lists;
};

// Makes a stream of a relation. The fields are the input's, then the instant.
struct ToStream {
  enum class Kind : uint8_t { kIstream, kDstream, kRstream };
  Kind kind = Kind::kIstream;
  // Set by the planner, which may also drop the window under this node and leave a stream as its input.
  Schedule schedule{};
};

// The instant that holds a row's time. The fields are those of the input, a stream, and then this one.
struct Instant {
  ColumnId time = 0;
};

// A relation that never changes. The rows have no weights.
struct Values {
  engine::Batch rows;
};

// SELECT CONTINUOUS or PERIODIC, over a stream and a relation for each of its hierarchies. It reads all their fields,
// and gives a stream with new ones.
struct Rollup {
  std::shared_ptr<const engine::RollupSpec> spec;
  std::string text;  // for explain
};

// Leaves rows out, or makes up for that: see approximation.hpp.
struct Approximation;
struct Approximate {
  std::shared_ptr<const Approximation> how;
};

// The root of a node's half of a query: see split.hpp. It gives a stream of bytes, with these fields of each input.
struct Ship {
  std::vector<Fields> parts;
};

struct Node;
using NodePtr = std::shared_ptr<const Node>;

struct Node {
  std::variant<Scan, Window, Filter, Compute, Aggregate, SizedAggregate, GroupingSets, Join, UnionAll, SetOperation,
               TopK, Over, Match, General, Apply, Expand, ToStream, Instant, Values, Rollup, Approximate, Ship>
      op;
  std::vector<NodePtr> inputs;
  Fields fields;
  Edge edge = Edge::kRelation;
};

// A query as it was written. The root's fields are the select list.
struct Query {
  NodePtr root;
  engine::Duration tick = engine::kSecond;
  ColumnId next_id = 0;  // no column has this id or a higher one
};

Schedule schedule_of(const NodePtr& relation);

}  // namespace dsms::plan
