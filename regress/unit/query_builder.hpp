// Builds plans by hand.
#pragma once

#include "plan/tree.hpp"

namespace dsms::test {

// The columns of every source: ts, k, v and a.
inline engine::Types source_types() {
  return {engine::timestamp_type(), engine::integer_type(), engine::integer_type(), {engine::Storage::kInet}};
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
    return plan::make_node({plan::Aggregate{keys, calls}, {input}, group_fields(keys, calls)});
  }

  NodePtr grouping_sets(const NodePtr& input, const plan::GroupingSets& sets) {
    return plan::make_node(
        {sets, {input}, concatenated(group_fields(sets.keys, sets.calls), fields_of({engine::integer_type()}))});
  }

  // For a UnionAll or a SetOperation.
  template <typename Op>
  NodePtr combined(const Op& op, const NodePtr& first, const NodePtr& second) {
    return plan::make_node({op, {first, second}, fields_for(plan::columns_for(first->fields)), first->edge});
  }

  NodePtr union_all(const NodePtr& first, const NodePtr& second) { return combined(plan::UnionAll{}, first, second); }

  NodePtr join(const plan::Join& join, const NodePtr& left, const NodePtr& right) {
    const bool flagged = join.kind == plan::JoinKind::kMark || join.kind == plan::JoinKind::kSingle;
    return make_join(join, left, right, fields_of(engine::Types(flagged ? 1 : 0, engine::boolean_type())));
  }

  // For a node that adds columns to those of its first input.
  template <typename Op>
  NodePtr extended(const Op& op, const std::vector<NodePtr>& inputs, const engine::Types& added) {
    return plan::make_node({op, inputs, concatenated(inputs[0]->fields, fields_of(added)), inputs[0]->edge});
  }

  plan::Fields fields_of(const engine::Types& types) {
    plan::Fields fields;
    for (const engine::Type& type : types) fields.push_back(maker_.make("added", type));
    return fields;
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
  plan::Fields group_fields(const plan::Exprs& keys, const std::vector<engine::AggregateCall>& calls) {
    plan::Fields fields = fields_for(keys);
    for (const auto& call : calls) fields.push_back(maker_.make(plan::call_text(call), call.function->result_type()));
    return fields;
  }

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

}  // namespace dsms::test
