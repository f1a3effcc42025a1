#include <map>

#include "engine/operator/aggregation.hpp"
#include "engine/operator/apply.hpp"
#include "engine/operator/expiring_groups.hpp"
#include "engine/operator/fork.hpp"
#include "engine/operator/general.hpp"
#include "engine/operator/match_recognize.hpp"
#include "engine/operator/output.hpp"
#include "engine/operator/over.hpp"
#include "engine/operator/range_window.hpp"
#include "engine/operator/rollup.hpp"
#include "engine/operator/row_operators.hpp"
#include "engine/operator/rows_window.hpp"
#include "engine/operator/session_window.hpp"
#include "engine/operator/set_operation.hpp"
#include "engine/operator/shared_panes.hpp"
#include "engine/operator/ship.hpp"
#include "engine/operator/sized_aggregation.hpp"
#include "engine/operator/source.hpp"
#include "engine/operator/top_k.hpp"
#include "engine/operator/union_all.hpp"
#include "plan/approximation.hpp"
#include "plan/join_maker.hpp"
#include "plan/plan.hpp"
#include "plan/repeats.hpp"
#include "plan/rewrites.hpp"
#include "plan/share_between.hpp"
#include "plan/techniques.hpp"

namespace dsms::plan {

namespace {

using OperatorPtr = std::unique_ptr<engine::Operator>;

engine::Positions positions_of(const Exprs& columns, const Fields& fields) {
  engine::Positions positions;
  for (const ExprPtr& column : columns) positions.push_back(position_of(fields, column->column));
  return positions;
}

engine::Positions positions_of(const std::vector<ColumnId>& ids, const Fields& fields) {
  engine::Positions positions;
  for (const ColumnId id : ids) positions.push_back(position_of(fields, id));
  return positions;
}

Fields fields_at(const Fields& fields, const engine::Positions& positions) {
  Fields chosen;
  for (const size_t position : positions) chosen.push_back(fields[position]);
  return chosen;
}

std::vector<Fields> input_fields(const Node& node) {
  std::vector<Fields> fields;
  fields.reserve(node.inputs.size());
  for (const NodePtr& input : node.inputs) fields.push_back(input->fields);
  return fields;
}

// Finds the fields of those of an input's columns that are read.
void find_fields(const NodePtr& node, const Plan& plan, size_t number, std::map<int, Field>& fields) {
  for (const NodePtr& input : node->inputs) find_fields(input, plan, number, fields);
  const auto* scan = as<Scan>(node);
  if (scan == nullptr || input_number(plan.inputs, scan->source.relation) != number) return;
  for (size_t i = 0; i < scan->columns.size(); ++i) fields[scan->columns[i]] = node->fields[i];
}

class Builder {
 public:
  Builder(const Plan& plan, engine::Dataflow& dataflow, engine::Sharer* sharer)
      : plan_(plan), context_(dataflow.context()), repeats_(plan.root), shares_(sharer), joins_(plan.root, context_) {
    for (size_t number = 0; number < plan.inputs.size(); ++number) {
      const Source::Kind kind = plan.inputs[number].source.kind;
      inputs_.push_back(kind == Source::Kind::kTable ? &dataflow.add_table(table_fields(number))
                                                     : &dataflow.add_stream(kind == Source::Kind::kPart));
    }
  }

  OperatorPtr build_output() {
    shares_.begin_operator();
    OperatorPtr output = plan_.root->edge == Edge::kStream
                             ? create<engine::StreamOutput>()
                             : create<engine::RelationOutput>(plan_.schedule.slides, types_of(plan_.root->fields));
    output->add_input(build(plan_.root));
    return output;
  }

 private:
  template <typename Operator, typename... Arguments>
  OperatorPtr create(Arguments&&... arguments) {
    return std::make_unique<Operator>(context_, std::forward<Arguments>(arguments)...);
  }

  Fields table_fields(size_t number) const {
    std::map<int, Field> found;
    find_fields(plan_.root, plan_, number, found);
    Fields fields;
    for (const int column : plan_.inputs[number].columns) fields.push_back(found[column]);
    return fields;
  }

  OperatorPtr build(const NodePtr& node) {
    const Repeats::Visit visit = repeats_.visit(node);
    if (visit.number == 0) return build_subplan(node);
    shares_.begin_operator();
    if (!visit.is_last) {
      auto branch = std::make_unique<engine::Branch>(context_);
      branches_[visit.number].push_back(branch.get());
      return branch;
    }
    OperatorPtr fork = create<engine::Fork>(branches_[visit.number]);
    fork->add_input(build_subplan(node));
    return fork;
  }

  OperatorPtr build_subplan(const NodePtr& node) {
    if (is_projection(node)) {
      OperatorPtr input = build(node->inputs[0]);
      input->project(positions_of(as<Compute>(node)->values, node->inputs[0]->fields));
      return input;
    }
    shares_.begin_operator();
    OperatorPtr made = std::visit([&](const auto& op) { return make(op, *node); }, node->op);
    for (const NodePtr& input : node->inputs) made->add_input(build(input));
    return made;
  }

  OperatorPtr make(const Scan& scan, const Node& /*node*/) {
    const size_t number = input_number(plan_.inputs, scan.source.relation);
    const std::vector<int>& columns = plan_.inputs[number].columns;
    engine::Positions positions;
    for (const int column : scan.columns) positions.push_back(std::ranges::find(columns, column) - columns.begin());
    OperatorPtr made = std::make_unique<engine::Scan>(context_, *inputs_[number]);
    made->project(positions);
    return made;
  }

  OperatorPtr make(const Window& window, const Node& node) {
    if (!window.spec.rows && !window.spec.session_gap)
      return create<engine::RangeWindow>(window.spec, shares_.window_store(window, node));
    const engine::Positions partition = positions_of(window.partition, node.fields);
    const size_t time = position_of(node.fields, window.time);
    if (window.spec.rows) return create<engine::RowsWindow>(window.spec, node.fields, partition, time);
    const engine::SessionWindow::Times times{time, position_of(node.fields, window.last_time.value_or(window.time))};
    return create<engine::SessionWindow>(window.spec, node.fields, partition, times);
  }

  OperatorPtr make(const Filter& filter, const Node& node) {
    return create<engine::Filter>(shares_.with_shared_calls(filter.condition, node.inputs[0]), node.inputs[0]->fields,
                                  !only_grows(node.inputs[0]), techniques.adaptive_order);
  }

  OperatorPtr make(const Compute& compute, const Node& node) {
    return create<engine::Compute>(shares_.with_shared_calls(compute.values, node.inputs[0]), node.inputs[0]->fields,
                                   !only_grows(node.inputs[0]));
  }

  OperatorPtr make(const Aggregate& aggregate, const Node& node) {
    const NodePtr& input = node.inputs[0];
    // Partial groups may be read by expressions that tell 1.0 from 1.00.
    const auto sameness = aggregate.partial ? engine::Sameness::kIdentical : engine::Sameness::kSql;
    const engine::AggregationSpec spec{input->fields,   node.fields, positions_of(aggregate.keys, input->fields),
                                       aggregate.calls, sameness,    !only_grows(input)};
    if (!aggregate.expiry.empty())
      return create<engine::ExpiringGroups<engine::RelationAggregation>>(
          aggregate.expiry, fields_at(input->fields, spec.keys), spec, engine::Batch());
    if (auto share = shares_.panes_share(node, spec))
      return create<engine::SharedPanes>(spec, *aggregate.panes, std::move(share));
    return aggregate.panes ? create<engine::PaneAggregation>(spec, *aggregate.panes)
                           : create<engine::RelationAggregation>(
                                 spec, aggregate.keys.empty() ? engine::Batch(1) : aggregate.standing);
  }

  OperatorPtr make(const SizedAggregate& sized, const Node& /*node*/) {
    return create<engine::SizedAggregation>(sized.spec);
  }

  OperatorPtr make(const Join& /*join*/, const Node& node) { return joins_.make(node); }

  OperatorPtr make(const UnionAll& /*all*/, const Node& node) {
    return create<engine::UnionAll>(node.inputs.size(), node.edge == Edge::kStream);
  }

  OperatorPtr make(const ToStream& to_stream, const Node& node) {
    const std::vector<engine::WindowSpec>& slides = to_stream.schedule.slides;
    if (node.inputs[0]->edge == Edge::kStream) return create<engine::DeferredStream>(slides);
    const engine::Types types = types_of(node.inputs[0]->fields);
    if (to_stream.kind == ToStream::Kind::kRstream) return create<engine::SnapshotStream>(slides, types);
    return create<engine::DifferenceStream>(slides, types, to_stream.kind == ToStream::Kind::kDstream);
  }

  OperatorPtr make(const Instant& /*instant*/, const Node& /*node*/) { return create<engine::Instant>(); }

  OperatorPtr make(const Values& values, const Node& /*node*/) { return create<engine::Values>(values.rows); }

  OperatorPtr make(const SetOperation& operation, const Node& node) {
    return create<engine::SetOperation>(types_of(node.fields), operation.kind == SetOperation::Kind::kIntersect,
                                        operation.all);
  }

  OperatorPtr make(const TopK& top, const Node& node) {
    const NodePtr& input = node.inputs[0];
    const int64_t last = top.offset + std::min(top.limit.value_or(INT64_MAX), INT64_MAX - top.offset);
    const engine::TopKSpec spec{input->fields,
                                positions_of(top.partition, input->fields),
                                top.order,
                                top.offset,
                                last,
                                top.numbering,
                                top.with_ties,
                                top.numbered,
                                !only_grows(input)};
    if (node.edge == Edge::kStream) return create<engine::PaneShortlist>(spec);
    if (top.expiry.empty()) return create<engine::TopK>(spec);
    return create<engine::ExpiringGroups<engine::TopK>>(top.expiry, fields_at(input->fields, spec.partition), spec);
  }

  OperatorPtr make(const Over& over, const Node& node) {
    const Fields& input = node.inputs[0]->fields;
    return create<engine::Over>(input, positions_of(over.partition, input), position_of(input, over.time), over.calls);
  }

  OperatorPtr make(const Match& match, const Node& node) {
    return create<engine::MatchRecognize>(match.pattern, node.inputs[0]->fields, node.fields);
  }

  OperatorPtr make(const General& general, const Node& node) {
    engine::GeneralSpec spec{general.procedure, input_fields(node), {}, types_of(node.fields)};
    for (size_t i = 0; i < node.inputs.size(); ++i) spec.keys.push_back(positions_of(general.keys[i], spec.inputs[i]));
    return create<engine::General>(spec);
  }

  OperatorPtr make(const Apply& apply, const Node& node) {
    const std::vector<Fields> inputs = input_fields(node);
    const auto procedure =
        lateral_procedure(apply.procedure, positions_of(apply.arguments, inputs[0]), apply.keeps_empty);
    if (node.edge == Edge::kStream || (inputs.size() == 1 && only_grows(node.inputs[0])))
      return create<engine::Apply>(procedure, inputs);
    std::vector<engine::Positions> keys(inputs.size());
    keys[0] = engine::all_positions(inputs[0].size());
    return create<engine::General>(engine::GeneralSpec{procedure, inputs, keys, types_of(node.fields), true});
  }

  OperatorPtr make(const Rollup& rollup, const Node& node) {
    return create<engine::Rollup>(rollup.spec, input_fields(node), node.fields);
  }

  OperatorPtr make(const Ship& /*ship*/, const Node& node) {
    std::vector<std::optional<engine::Types>> parts(node.inputs.size());
    for (size_t i = 0; i < parts.size(); ++i) {
      if (node.inputs[i]->edge == Edge::kRelation) parts[i] = types_of(node.inputs[i]->fields);
    }
    return create<engine::Ship>(parts);
  }

  OperatorPtr make(const Expand& expand, const Node& node) {
    return create<engine::Expand>(expand.lists, node.inputs[0]->fields);
  }

  OperatorPtr make(const Approximate& approximate, const Node& node) {
    return make_operator(*approximate.how, node, context_);
  }

  static OperatorPtr make(const GroupingSets& /*sets*/, const Node& /*node*/) {
    throw std::logic_error("a plan was not lowered");
  }

  const Plan& plan_;
  engine::Context& context_;
  std::vector<engine::Input*> inputs_;
  Repeats repeats_;
  std::map<int, std::vector<engine::Branch*>> branches_;  // by the number of their subplan
  ShareMaker shares_;
  JoinMaker joins_;
};

}  // namespace

std::unique_ptr<engine::Dataflow> instantiate(const Plan& plan, engine::Host& host, engine::Sharer* sharer) {
  auto dataflow = std::make_unique<engine::Dataflow>(host, plan.tick);
  dataflow->set_root(Builder(plan, *dataflow, sharer).build_output());
  return dataflow;
}

}  // namespace dsms::plan
