#include "definitions.hpp"

#include <algorithm>
#include <numeric>

#include "engine/expression/evaluator.hpp"

namespace dsms::test {

using namespace plan;  // NOLINT(google-build-using-namespace)

namespace {

// The expressions' values for each row.
Rows values_of(const Exprs& exprs, const Fields& fields, const Rows& rows) {
  if (rows.empty()) return {};
  const Batch input = batch_of(rows, types_of(fields));
  Batch results(rows.size());
  engine::Failures failures;
  for (const ExprPtr& expr : exprs) results.add(engine::Evaluator(expr, fields, false).evaluate(input, failures));
  return rows_of(results);
}

Value aggregate_of(const engine::AggregateCall& call, const Fields& fields, const Rows& rows) {
  if (!call.argument) return rows.size();
  std::vector<int64_t> values;
  for (const Row& row : values_of({call.argument}, fields, rows)) {
    if (row[0] && !(call.distinct && std::ranges::count(values, *row[0]) > 0)) values.push_back(*row[0]);
  }
  const std::string name = call.function->to_text("");
  if (name.starts_with("count")) return values.size();
  if (values.empty()) return std::nullopt;
  return name.starts_with("sum") ? std::reduce(values.begin(), values.end()) : std::ranges::max(values);
}

Value value_of(const ExprPtr& expr, const Fields& fields, const Row& row) {
  return values_of({expr}, fields, {row})[0][0];
}

Rows where(const ExprPtr& condition, const Fields& fields, const Rows& rows) {
  const Rows verdicts = values_of({condition}, fields, rows);
  Rows kept;
  for (size_t i = 0; i < rows.size(); ++i) {
    if (verdicts[i][0] == 1) kept.push_back(rows[i]);
  }
  return kept;
}

std::map<Row, Rows> partitioned(const Rows& rows, const Fields& fields, const std::vector<ColumnId>& ids) {
  std::map<Row, Rows> partitions;
  for (const Row& row : rows) partitions[picked(row, fields, ids)].push_back(row);
  return partitions;
}

// For integers only.
Rows in_canonical_order(Rows rows) {
  std::ranges::sort(rows, {}, [](Row row) {
    for (Value& value : row) value = value.value_or(INT64_MAX);
    return row;
  });
  return rows;
}

// The pairs of a row of the first input that match.
Rows matches_of(const Join& join, const Fields& fields, const Row& row, const Rows& right) {
  Rows pairs;
  for (const Row& other : right) pairs.push_back(row + other);
  pairs = where(join.condition, fields, pairs);
  if (!join.longest) return pairs;
  std::map<int64_t, Rows> by_length{{-1, {}}};
  for (const Row& pair : where(join.longest, fields, pairs))
    by_length[*value_of(join.longest->arguments[1], fields, pair) % 256].push_back(pair);
  return by_length.rbegin()->second;
}

Value mark_of(const Join& join, const Fields& fields, const Rows& pairs) {
  if (!join.test) return pairs.empty() ? 0 : 1;
  const Rows verdicts = values_of({join.test}, fields, pairs);
  if (std::ranges::count(verdicts, Row{1}) > 0) return 1;
  return std::ranges::count(verdicts, Row{std::nullopt}) > 0 ? Value() : 0;
}

// Of the row at `place`, among rows with these sort keys, which are in order.
int64_t number_of(engine::Numbering numbering, const Rows& keys, size_t place) {
  if (numbering == engine::Numbering::kRowNumber) return static_cast<int64_t>(place) + 1;
  const auto first_peer = std::ranges::find(keys, keys[place]);
  return 1 + (numbering == engine::Numbering::kRank ? first_peer - keys.begin()
                                                    : std::ssize(std::set(keys.begin(), first_peer)));
}

Value over_value(const engine::OverCall& call, const Fields& fields, const Rows& rows, const Rows& times,
                 size_t place) {
  using enum engine::OverCall::Kind;
  if (call.kind == kNumber) return number_of(call.numbering, times, place);
  Rows frame;
  for (size_t i = 0; i < rows.size(); ++i) {
    const bool too_late = call.peers ? times[i] > times[place] : i > place;
    const bool too_early =
        (call.rows && i + *call.rows < place) || (call.range && *times[i][0] + *call.range < times[place][0]);
    if (!too_late && !too_early) frame.push_back(rows[i]);
  }
  if (call.kind == kAggregate) return aggregate_of(call.call, fields, frame);
  if (call.kind == kLag && static_cast<int64_t>(place) < call.rows) return std::nullopt;
  return value_of(call.call.argument, fields, frame[0]);
}

// The rows of one call, or nothing if it fails.
std::optional<Rows> called(const engine::Procedure& procedure, const Inputs& inputs) {
  std::vector<engine::Portions> portions;
  for (const Rows& rows : inputs) {
    portions.push_back(
        {batch_of(in_canonical_order(rows), engine::Types(rows.empty() ? 0 : rows[0].size(), engine::integer_type())),
         {}});
  }
  engine::Failures failures;
  const Rows results = rows_of(procedure.run(portions, 1, failures).rows);
  return failures.empty() ? std::optional(results) : std::nullopt;
}

}  // namespace

Rows except_all(Rows left, Rows right) {
  std::ranges::sort(left);
  std::ranges::sort(right);
  Rows difference;
  std::ranges::set_difference(left, right, std::back_inserter(difference));
  return difference;
}

Row picked(const Row& row, const Fields& fields, const std::vector<ColumnId>& ids) {
  Row values;
  for (const ColumnId id : ids) values.push_back(row[position_of(fields, id)]);
  return values;
}

Rows by_definition(const Filter& op, const Node& node, const Inputs& inputs) {
  return where(op.condition, node.fields, inputs[0]);
}

Rows by_definition(const Compute& op, const Node& node, const Inputs& inputs) {
  return values_of(op.values, node.inputs[0]->fields, inputs[0]);
}

Rows by_definition(const Aggregate& op, const Node& node, const Inputs& inputs) {
  const Fields& fields = node.inputs[0]->fields;
  const Rows keys = values_of(op.keys, fields, inputs[0]);
  std::map<Row, Rows> groups;
  if (op.keys.empty()) groups[{}];
  for (size_t i = 0; i < keys.size(); ++i) groups[keys[i]].push_back(inputs[0][i]);
  Rows results;
  for (const auto& [key, members] : groups) {
    results.push_back(key);
    for (const auto& call : op.calls) results.back().push_back(aggregate_of(call, fields, members));
  }
  return results;
}

Rows by_definition(const GroupingSets& op, const Node& node, const Inputs& inputs) {
  Rows results;
  for (size_t number = 0; number < op.sets.size(); ++number) {
    const std::vector<size_t>& set = op.sets[number];
    Aggregate one{{}, op.calls};
    for (const size_t place : set) one.keys.push_back(op.keys[place]);
    for (const Row& row : by_definition(one, node, inputs)) {
      Row keys(op.keys.size());
      for (size_t i = 0; i < set.size(); ++i) keys[set[i]] = row[i];
      results.push_back(keys + Row(row.begin() + std::ssize(set), row.end()) + Row{number});
    }
  }
  return results;
}

Rows by_definition(const Join& op, const Node& node, const Inputs& inputs) {
  using enum JoinKind;
  const Fields& left = node.inputs[0]->fields;
  const Fields both = left + node.inputs[1]->fields;
  const Row padding(node.inputs[1]->fields.size());
  std::set<Row> matched;
  Rows results;
  for (const Row& row : inputs[0]) {
    const Rows pairs = matches_of(op, both, row, inputs[1]);
    for (const Row& pair : pairs) matched.emplace(pair.begin() + std::ssize(left), pair.end());
    if (op.kind == kSemi || op.kind == kAnti) {
      if (pairs.empty() == (op.kind == kAnti)) results.push_back(row);
    } else if (op.kind == kMark) {
      results.push_back(row + Row{mark_of(op, both, pairs)});
    } else if (op.kind == kSingle) {
      results.push_back((pairs.size() == 1 ? pairs[0] : row + padding) + Row{pairs.size() > 1 ? 1 : 0});
    } else {
      results =
          std::move(results) + (pairs.empty() && (op.kind == kLeft || op.kind == kFull) ? Rows{row + padding} : pairs);
    }
  }
  for (const Row& row : inputs[1]) {
    if ((op.kind == kRight || op.kind == kFull) && !matched.contains(row)) results.push_back(Row(left.size()) + row);
  }
  return results;
}

Rows by_definition(const UnionAll& /*op*/, const Node& /*node*/, const Inputs& inputs) { return inputs[0] + inputs[1]; }

Rows by_definition(const SetOperation& op, const Node& /*node*/, const Inputs& inputs) {
  const std::set<Row> distinct(inputs[0].begin(), inputs[0].end());
  const Rows left = op.all ? inputs[0] : Rows(distinct.begin(), distinct.end());
  const Rows difference = except_all(left, inputs[1]);
  return op.kind == SetOperation::Kind::kExcept ? difference : except_all(left, difference);
}

Rows by_definition(const TopK& op, const Node& node, const Inputs& inputs) {
  const auto key_of = [&](const Row& row) {
    Row key;
    for (const engine::SortKey& each : op.order) {
      const Value value = row[position_of(node.fields, each.column)];
      key.emplace_back(!value ? (each.nulls_first ? INT64_MIN : INT64_MAX) : each.descending ? -*value : *value);
    }
    return key;
  };
  Rows results;
  for (const auto& [partition, members] : partitioned(inputs[0], node.fields, op.partition)) {
    Rows rows = in_canonical_order(members);
    std::ranges::stable_sort(rows, {}, key_of);
    Rows keys(rows.size());
    std::ranges::transform(rows, keys.begin(), key_of);
    const int64_t last = op.offset + op.limit.value_or(std::ssize(rows));
    for (size_t i = 0; i < rows.size(); ++i) {
      const int64_t number = number_of(op.numbering, keys, i);
      const bool wanted = number <= last || (op.with_ties && last > op.offset && keys[i] == keys[last - 1]);
      if (number > op.offset && wanted) results.push_back(rows[i] + Row{number});
    }
  }
  return results;
}

Rows by_definition(const Over& op, const Node& node, const Inputs& inputs) {
  const Fields& fields = node.inputs[0]->fields;
  std::map<Row, Rows> partitions = partitioned(inputs[0], fields, op.partition);
  std::map<Row, size_t> places;
  Rows results = inputs[0];
  for (Row& row : results) {
    const Row key = picked(row, fields, op.partition);
    Rows times;
    for (const Row& member : partitions[key]) times.push_back(picked(member, fields, {op.time}));
    for (const engine::OverCall& call : op.calls)
      row.push_back(over_value(call, fields, partitions[key], times, places[key]));
    ++places[key];
  }
  return results;
}

Rows by_definition(const General& op, const Node& node, const Inputs& inputs) {
  Inputs unkeyed(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) unkeyed[i] = op.keys[i].empty() ? inputs[i] : Rows();
  std::map<Row, Inputs> calls;
  if (std::ranges::all_of(op.keys, &std::vector<ColumnId>::empty)) calls[{}] = unkeyed;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (op.keys[i].empty()) continue;
    for (const auto& [key, rows] : partitioned(inputs[i], node.inputs[i]->fields, op.keys[i]))
      calls.try_emplace(key, unkeyed).first->second[i] = rows;
  }
  Rows results;
  for (const auto& [key, portions] : calls)
    results = std::move(results) + called(*op.procedure, portions).value_or(Rows());
  return results;
}

Rows by_definition(const Apply& op, const Node& node, const Inputs& inputs) {
  Rows results;
  Inputs portions = inputs;
  for (const Row& row : inputs[0]) {
    portions[0] = {picked(row, node.fields, op.arguments)};
    const std::optional<Rows> rows = called(*op.procedure, portions);
    if (rows == Rows() && op.keeps_empty) results.push_back(row + Row(node.fields.size() - row.size()));
    for (const Row& result : rows.value_or(Rows())) results.push_back(row + result);
  }
  return results;
}

Rows by_definition(const Expand& /*op*/, const Node& /*node*/, const Inputs& /*inputs*/) {
  throw std::logic_error("only the planner makes this node");
}

Rows by_definition(const Values& op, const Node& /*node*/, const Inputs& /*inputs*/) { return rows_of(op.rows); }

}  // namespace dsms::test
