// Builds plans by hand, and runs them.
#pragma once

#include <gtest/gtest.h>

#include "engine/data/archive.hpp"
#include "plan/plan.hpp"
#include "reference.hpp"

namespace dsms::test {

// The columns of every source: ts, k, v and a.
inline engine::Types source_types() {
  return {engine::timestamp_type(), engine::integer_type(), engine::integer_type(), {engine::Storage::kInet}};
}

inline engine::ExprPtr integer(int32_t value) {
  return constant_expr(engine::integer_type(), engine::filled_column(engine::Storage::kInt32, 1, value),
                       std::to_string(value));
}

inline engine::ExprPtr column(const plan::NodePtr& node, size_t position) {
  return column_expr(node->fields[position]);
}

inline engine::WindowSpec range_spec(int range, int slide = 0) {
  engine::WindowSpec spec;
  if (range > 0) spec.range = engine::Length{.time = range * engine::kSecond};
  if (slide > 0) spec.slide = engine::Length{.time = slide * engine::kSecond};
  spec.text = "[" + std::to_string(range) + " " + std::to_string(slide) + "]";
  return spec;
}

class QueryBuilder {
 public:
  using NodePtr = plan::NodePtr;
  static constexpr uint32_t kTable = 9;

  NodePtr stream(uint32_t number) {
    return scan({plan::Source::Kind::kStream, number, "s", {}}, {0, 1, 2, 3}, plan::Edge::kStream);
  }
  NodePtr table() { return scan({plan::Source::Kind::kTable, kTable, "t", {}}, {1, 2, 3}, plan::Edge::kRelation); }

  // A ROWS window needs the time to be the first column.
  static NodePtr window(const NodePtr& input, const engine::WindowSpec& spec,
                        std::vector<plan::ColumnId> partition = {}) {
    return plan::make_node({plan::Window{spec, std::move(partition), input->fields[0].id}, {input}, input->fields});
  }

  NodePtr compute(const NodePtr& input, const plan::Exprs& values) {
    return plan::make_node({plan::Compute{values}, {input}, fields_for(values), input->edge});
  }

  NodePtr aggregate(const NodePtr& input, const plan::Exprs& keys, const std::vector<engine::AggregateCall>& calls) {
    plan::Fields fields = fields_for(keys);
    for (const auto& call : calls) fields.push_back(maker_.make(plan::call_text(call), call.function->result_type()));
    return plan::make_node({plan::Aggregate{keys, calls}, {input}, fields});
  }

  NodePtr union_all(const NodePtr& first, const NodePtr& second) {
    return plan::make_node(
        {plan::UnionAll{}, {first, second}, fields_for(plan::columns_for(first->fields)), first->edge});
  }

  // For a ToStream or an Instant.
  template <typename Op>
  NodePtr stamp(const Op& op, const NodePtr& input) {
    const plan::Fields fields = engine::concatenated(input->fields, {maker_.make("instant", engine::timestamp_type())});
    return plan::make_node({op, {input}, fields, plan::Edge::kStream});
  }

  NodePtr rstream(const NodePtr& input) {
    return plan::make_projection(stamp(plan::ToStream{plan::ToStream::Kind::kRstream}, input), input->fields);
  }

  plan::Query query(const NodePtr& root) { return {root, engine::kSecond, maker_.make("", {}).id}; }

 private:
  plan::Fields fields_for(const plan::Exprs& values) {
    plan::Fields fields;
    for (const auto& value : values) fields.push_back(maker_.make(value));
    return fields;
  }

  NodePtr scan(const plan::Source& source, const std::vector<int>& columns, plan::Edge edge) {
    constexpr std::array kNames{"ts", "k", "v", "a"};
    plan::Fields fields;
    for (const int number : columns)
      fields.push_back(maker_.make(source.name + "." + kNames[number], source_types()[number]));
    return plan::make_node({plan::Scan{source, columns}, {}, fields, edge});
  }

  plan::ColumnMaker maker_{0};
};

inline std::string explained(const plan::Plan& plan) {
  std::string text;
  for (const auto& line : describe(plan)) {
    text += std::string(2 * line.depth, ' ') + line.name + (line.detail.empty() ? "" : " (" + line.detail + ")") + "\n";
  }
  return text;
}

// A dataflow, and a host that records what it is told and checks its order.
class Runner final : public engine::Host {
 public:
  explicit Runner(plan::Plan plan) : plan_(std::move(plan)), dataflow_(instantiate(plan_, *this)) {}

  engine::Dataflow& dataflow() { return *dataflow_; }
  const std::vector<plan::Input>& inputs() const { return plan_.inputs; }

  // The rows have all of a source's columns.
  Batch input_batch(size_t input, const Rows& rows) const {
    const std::vector<int>& columns = plan_.inputs[input].columns;
    return batch_of(rows, source_types()).project({columns.begin(), columns.end()});
  }

  void send(size_t input, const Rows& rows) { dataflow_->feed(input).push(input_batch(input, rows)); }

  void catch_up(bool restarting = false) {
    for (bool more = true; more;) {
      const bool due = dataflow_->next_due() != engine::kNever;
      more = dataflow_->step();
      EXPECT_TRUE(due || !more);
      if (restarting) restart();
    }
  }

  void restart() {
    std::string saved;
    engine::Archive saver(&saved);
    dataflow_->persist(saver);
    dataflow_ = instantiate(plan_, *this);
    engine::Archive restorer(saved);
    dataflow_->persist(restorer);
  }

  Outcome outcome;
  Rows in_order;
  std::vector<std::pair<Rows, int64_t>> rejected;
  std::vector<std::pair<Time, Time>> skipped;

 private:
  void begin(Time first) override { outcome.first = first; }
  void finish(Time last) override { outcome.last = last; }
  void advance(Time clock) override { EXPECT_LT(std::exchange(clock_, clock), clock); }
  void skip(Time from, Time to) override { skipped.emplace_back(from, to); }
  void poll() override {}

  void push(const Batch& batch) override {
    const Rows rows = rows_of(batch);
    for (size_t i = 0; i < rows.size(); ++i) {
      EXPECT_EQ(rows[i][0], clock_);
      in_order.emplace_back(rows[i].begin() + 1, rows[i].end());
      outcome.history[clock_][in_order.back()] += batch.weight(i);
    }
  }

  void reject(Time /*instant*/, const engine::Fields& /*fields*/, const Batch& row, const engine::Failure& failure,
              int64_t count) override {
    EXPECT_EQ(failure.sqlstate, "22012");
    rejected.emplace_back(rows_of(row), count);
  }

  plan::Plan plan_;
  std::unique_ptr<engine::Dataflow> dataflow_;
  Time clock_ = engine::kBeginning;
};

}  // namespace dsms::test
