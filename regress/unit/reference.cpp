#include "reference.hpp"

#include <algorithm>
#include <numeric>

#include "engine/expression/evaluator.hpp"

namespace dsms::test {

namespace {

using namespace plan;  // NOLINT(google-build-using-namespace)
using engine::Inet;
using engine::kSecond;

template <typename T>
T from_number(int64_t number) {
  if constexpr (std::is_same_v<T, Inet>) {
    const auto byte = [&](int shift) { return static_cast<uint8_t>(number >> shift); };
    return {{byte(32), byte(24), byte(16), byte(8)}, 4, byte(0)};
  } else if constexpr (std::is_arithmetic_v<T>) {
    return static_cast<T>(number);
  } else {
    throw std::logic_error("not a number");
  }
}

template <typename T>
int64_t to_number(const T& value) {
  if constexpr (std::is_same_v<T, Inet>) {
    return static_cast<int64_t>(value.bits() >> 96) * 256 + value.prefix_length;
  } else if constexpr (std::is_arithmetic_v<T>) {
    return static_cast<int64_t>(value);
  } else {
    throw std::logic_error("not a number");
  }
}

template <typename Elements>
Elements operator+(Elements left, const Elements& right) {
  left.insert(left.end(), right.begin(), right.end());
  return left;
}

// The expressions' values for each row.
Rows values_of(const Exprs& exprs, const Fields& fields, const Rows& rows) {
  if (rows.empty()) return {};
  const Batch input = batch_of(rows, types_of(fields));
  Batch results(rows.size());
  engine::Failures failures;
  for (const ExprPtr& expr : exprs) results.add(engine::Evaluator(expr, fields, false).evaluate(input, failures));
  return rows_of(results);
}

Rows except_all(Rows left, Rows right) {
  std::ranges::sort(left);
  std::ranges::sort(right);
  Rows difference;
  std::ranges::set_difference(left, right, std::back_inserter(difference));
  return difference;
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

Time window_end(const engine::WindowSpec& spec, Time instant) {
  return engine::round_down(instant + kSecond, spec.slide ? spec.slide->time : kSecond,
                            spec.start_at.value_or(engine::kUnixEpoch));
}

bool is_evaluated(const NodePtr& relation, Time instant) {
  if (const auto* window = as<Window>(relation)) return window_end(window->spec, instant) == instant + kSecond;
  return std::ranges::any_of(relation->inputs, [&](const NodePtr& input) { return is_evaluated(input, instant); });
}

Time next_evaluation(const NodePtr& relation, Time instant) {
  while (!is_evaluated(relation, instant)) instant += kSecond;
  return instant;
}

class Reference {
 public:
  explicit Reference(const World& world) : world_(world) {}

  // A relation's contents, or a stream's rows of this instant.
  const Rows& at(const NodePtr& node, Time instant) {
    const auto key = std::pair(node.get(), instant);
    if (!known_.contains(key)) {
      known_[key] = std::visit([&](const auto& op) { return compute(op, *node, instant); }, node->op);
    }
    return known_[key];
  }

  Outcome lifetime(const Node& node) const {
    Outcome life;
    const auto include = [&](Time first, Time last) {
      life = {{}, std::min(life.first, first), std::max(life.last, last)};
    };
    if (const auto* scan = std::get_if<Scan>(&node.op); scan != nullptr && node.edge == Edge::kStream) {
      for (const Row& row : world_.streams.at(scan->source.relation)) {
        include(engine::round_down(*row[0], kSecond), engine::round_down(*row[0], kSecond));
      }
    }
    for (const NodePtr& input : node.inputs) {
      const Outcome below = lifetime(*input);
      include(below.first, below.last);
    }
    if (std::holds_alternative<ToStream>(node.op)) life.last = next_evaluation(node.inputs[0], life.last);
    return life;
  }

 private:
  Rows compute(const Scan& scan, const Node& node, Time instant) {
    Rows whole;
    if (node.edge == Edge::kStream) {
      std::ranges::copy_if(world_.streams.at(scan.source.relation), std::back_inserter(whole),
                           [&](const Row& row) { return engine::round_down(*row[0], kSecond) == instant; });
    } else {
      for (const TableChange& change : world_.table) {
        if (change.instant <= instant)
          whole = change.weight > 0 ? whole + Rows{change.row} : except_all(whole, {change.row});
      }
    }
    Rows rows(whole.size());
    for (size_t i = 0; i < rows.size(); ++i) {
      for (const int column : scan.columns) rows[i].push_back(whole[i][column]);
    }
    return rows;
  }

  Rows compute(const Window& window, const Node& node, Time instant) {
    const Time end = window_end(window.spec, instant);
    Rows rows;
    for (Time time = lifetime(node).first; time < end; time += kSecond) {
      if (!window.spec.range || time >= end - window.spec.range->time)
        rows = std::move(rows) + at(node.inputs[0], time);
    }
    if (!window.spec.rows) return rows;
    std::ranges::stable_sort(rows, {}, [&](const Row& row) { return row[position_of(node.fields, window.time)]; });
    std::map<Row, int64_t> newer;
    Rows kept;
    for (auto row = rows.rbegin(); row != rows.rend(); ++row) {
      Row partition;
      for (const ColumnId id : window.partition) partition.push_back((*row)[position_of(node.fields, id)]);
      if (newer[partition]++ < *window.spec.rows) kept.push_back(*row);
    }
    return kept;
  }

  Rows compute(const Filter& filter, const Node& node, Time instant) {
    const Rows& rows = at(node.inputs[0], instant);
    const Rows verdicts = values_of({filter.condition}, node.fields, rows);
    Rows kept;
    for (size_t i = 0; i < rows.size(); ++i) {
      if (verdicts[i][0] == 1) kept.push_back(rows[i]);
    }
    return kept;
  }

  Rows compute(const Compute& compute, const Node& node, Time instant) {
    return values_of(compute.values, node.inputs[0]->fields, at(node.inputs[0], instant));
  }

  Rows compute(const Aggregate& aggregate, const Node& node, Time instant) {
    const Fields& fields = node.inputs[0]->fields;
    const Rows& rows = at(node.inputs[0], instant);
    const Rows keys = values_of(aggregate.keys, fields, rows);
    std::map<Row, Rows> groups;
    if (aggregate.keys.empty()) groups[{}];
    for (size_t i = 0; i < rows.size(); ++i) groups[keys[i]].push_back(rows[i]);
    Rows results;
    for (const auto& [key, members] : groups) {
      results.push_back(key);
      for (const auto& call : aggregate.calls) results.back().push_back(aggregate_of(call, fields, members));
    }
    return results;
  }

  Rows compute(const Join& join, const Node& node, Time instant) {
    const Rows& left = at(node.inputs[0], instant);
    const Rows& right = at(node.inputs[1], instant);
    Rows pairs;
    for (const Row& one : left) {
      for (const Row& other : right) pairs.push_back(one + other);
    }
    const Rows verdicts = values_of({join.condition}, node.inputs[0]->fields + node.inputs[1]->fields, pairs);
    const JoinKind kind = join.kind;
    const bool filters = kind == JoinKind::kSemi || kind == JoinKind::kAnti;
    std::set<size_t> matched_left;
    std::set<size_t> matched_right;
    Rows results;
    for (size_t i = 0; i < pairs.size(); ++i) {
      if (verdicts[i][0] != 1) continue;
      matched_left.insert(i / right.size());
      matched_right.insert(i % right.size());
      if (!filters) results.push_back(pairs[i]);
    }
    for (size_t i = 0; i < left.size(); ++i) {
      const bool matched = matched_left.contains(i);
      if (filters && matched == (kind == JoinKind::kSemi)) results.push_back(left[i]);
      if (!matched && (kind == JoinKind::kLeft || kind == JoinKind::kFull))
        results.push_back(left[i] + Row(node.inputs[1]->fields.size()));
    }
    for (size_t i = 0; i < right.size() && (kind == JoinKind::kRight || kind == JoinKind::kFull); ++i) {
      if (!matched_right.contains(i)) results.push_back(Row(node.inputs[0]->fields.size()) + right[i]);
    }
    return results;
  }

  Rows compute(const UnionAll& /*all*/, const Node& node, Time instant) {
    return at(node.inputs[0], instant) + at(node.inputs[1], instant);
  }

  Rows compute(const ToStream& to_stream, const Node& node, Time instant) {
    const NodePtr& relation = node.inputs[0];
    const Outcome life = lifetime(node);
    if (instant < life.first || instant > life.last || !is_evaluated(relation, instant)) return {};
    Time previous = instant - kSecond;
    while (!is_evaluated(relation, previous)) previous -= kSecond;
    const Rows before = previous < life.first ? Rows() : at(relation, previous);
    Rows rows = at(relation, instant);
    if (to_stream.kind == ToStream::Kind::kIstream) rows = except_all(rows, before);
    if (to_stream.kind == ToStream::Kind::kDstream) rows = except_all(before, rows);
    return stamped(rows, instant);
  }

  Rows compute(const Instant& /*op*/, const Node& node, Time instant) {
    return stamped(at(node.inputs[0], instant), instant);
  }

  static Rows compute(const OneRow& /*op*/, const Node& /*node*/, Time /*instant*/) { return {Row()}; }

  static Rows stamped(Rows rows, Time instant) {
    for (Row& row : rows) row.emplace_back(instant);
    return rows;
  }

  const World& world_;
  std::map<std::pair<const Node*, Time>, Rows> known_;
};

}  // namespace

Batch batch_of(const Rows& rows, const engine::Types& types) {
  Batch batch(rows.size());
  for (size_t position = 0; position < types.size(); ++position) {
    auto column = engine::make_column(types[position].storage, rows.size());
    engine::visit(column->storage(), [&]<typename T>(T) {
      for (size_t row = 0; row < rows.size(); ++row) {
        const Value& value = rows[row][position];
        value ? column->set(row, from_number<T>(*value)) : column->set_null(row);
      }
    });
    batch.add(std::move(column));
  }
  return batch;
}

Rows rows_of(const Batch& batch) {
  Rows rows(batch.size(), Row(batch.width()));
  for (size_t position = 0; position < batch.width(); ++position) {
    const engine::Column& column = batch.column(position);
    engine::visit(column.storage(), [&]<typename T>(T) {
      for (size_t row = 0; row < rows.size(); ++row) {
        if (!column.is_null(row)) rows[row][position] = to_number(column.values<T>()[row]);
      }
    });
  }
  return rows;
}

Outcome evaluate_by_definition(const NodePtr& root, const World& world) {
  Reference reference(world);
  Outcome outcome = reference.lifetime(*root);
  const bool is_relation = root->edge == Edge::kRelation;
  if (is_relation) outcome.last = next_evaluation(root, outcome.last);
  Rows before;
  for (Time instant = outcome.first; instant <= outcome.last; instant += kSecond) {
    if (is_relation && instant != outcome.first && !is_evaluated(root, instant)) continue;
    const Rows& rows = reference.at(root, instant);
    for (const Row& row : except_all(rows, before)) ++outcome.history[instant][row];
    for (const Row& row : except_all(before, rows)) --outcome.history[instant][row];
    if (is_relation) before = rows;
  }
  return outcome;
}

}  // namespace dsms::test
