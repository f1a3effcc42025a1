// The logical plan: a tree of immutable nodes. Each column has one id throughout, and two nodes never make the same id.
#pragma once

#include <variant>

#include "engine/aggregate/aggregate.hpp"
#include "engine/operator/window_spec.hpp"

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
  enum class Kind : uint8_t { kStream, kTable, kStreamQuery, kRelationQuery };

  Kind kind = Kind::kStream;
  uint32_t relation = 0;  // the host's number for it
  std::string name;
  Schedule schedule;  // of a relation query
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
  bool partial = false;  // a later Aggregate combines the results
};

enum class JoinKind : uint8_t { kInner, kLeft, kRight, kFull, kSemi, kAnti };

// The fields are those of both inputs, or for kSemi and kAnti of the first. One input may be a stream, if the other's
// unmatched rows are not kept: each of its rows is matched as of its own instant, and the result is a stream.
struct Join {
  JoinKind kind = JoinKind::kInner;
  ExprPtr condition;
  // Taken out of the condition by the planner: equalities, or one kWithin, between a column of each input.
  std::vector<ExprPtr> keys{};
};

// The inputs have the same edge, and their fields match by position. The fields have new ids.
struct UnionAll {};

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

// A relation that never changes: one row, with no columns.
struct OneRow {};

struct Node;
using NodePtr = std::shared_ptr<const Node>;

struct Node {
  std::variant<Scan, Window, Filter, Compute, Aggregate, Join, UnionAll, ToStream, Instant, OneRow> op;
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
