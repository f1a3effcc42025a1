#include "plan/approximation.hpp"

#include <fmt/format.h>

#include "engine/approximate/heavy_groups.hpp"
#include "engine/approximate/sampled_window.hpp"

namespace dsms::plan {

namespace {

using engine::Context;
using engine::Positions;

Node approximate_node(Approximation how, const NodePtr& input, Fields fields, Edge edge) {
  return {Approximate{std::make_shared<const Approximation>(std::move(how))}, {input}, std::move(fields), edge};
}

}  // namespace

const Approximation* approximation_of(const NodePtr& node) {
  const auto* approximate = as<Approximate>(node);
  return approximate != nullptr ? approximate->how.get() : nullptr;
}

bool is_approximation(const NodePtr& node, Approximation::Kind kind) {
  const Approximation* how = approximation_of(node);
  return how != nullptr && how->kind == kind;
}

std::unique_ptr<engine::Operator> make_operator(const Approximation& how, const Node& node, Context& context) {
  const Fields& input = node.inputs[0]->fields;
  return how.make(context, input, positions_of(input, how.reads));
}

Node sample_node(const NodePtr& input, Approximation::Kind kind, const engine::SampleSpec& spec,
                 std::vector<ColumnId> keys, const Fields& added, std::string text) {
  const auto make = [spec, count = keys.size()](Context& context, const Fields& fields, Positions positions) {
    positions.resize(count);
    return std::make_unique<engine::Sample>(context, spec, fields, std::move(positions));
  };
  std::vector<ColumnId> reads = keys;
  if (spec.group_hash) std::ranges::copy(columns_of(spec.group_hash), std::back_inserter(reads));
  const char* name = kind == Approximation::Kind::kShed ? "Load Shedding" : "Sample";
  return approximate_node({kind, name, std::move(text), std::move(reads), make, spec.seed, {}, std::move(keys)}, input,
                          concatenated(input->fields, added), Edge::kStream);
}

Node contenders_node(const NodePtr& input, const engine::WindowSpec& window, int64_t wanted, ColumnId draw) {
  const auto make = [window, wanted](Context& context, const Fields& /*input*/, const Positions& reads) {
    return std::make_unique<engine::Contenders>(context, window, wanted, reads[0]);
  };
  return approximate_node(
      {Approximation::Kind::kChoice, "Reservoir", fmt::format("{} rows for each pane", wanted), {draw}, make}, input,
      input->fields, Edge::kStream);
}

Node first_seen_node(const NodePtr& input, std::vector<ColumnId> keys, double error,
                     std::optional<engine::Duration> period, std::string text) {
  const auto make = [error, period](Context& context, const Fields& fields, const Positions& reads) {
    return std::make_unique<engine::FirstSeen>(context, error, period, reads, types_of(fields, reads));
  };
  return approximate_node({Approximation::Kind::kChoice, "Bloom Filter", std::move(text), std::move(keys), make}, input,
                          input->fields, Edge::kStream);
}

Node weights_node(const NodePtr& input, ColumnId scale) {
  const auto make = [](Context& context, const Fields& /*input*/, const Positions& reads) {
    return std::make_unique<engine::Weigh>(context, reads[0]);
  };
  return approximate_node({Approximation::Kind::kWeights, "Scale Up", "", {scale}, make}, input, input->fields,
                          input->edge);
}

Node sampled_window_node(const NodePtr& window, ColumnId scale, ColumnId draw, const ThrottlePtr& throttle) {
  const engine::WindowSpec& spec = as<Window>(window)->spec;
  const auto make = [spec, throttle](Context& context, const Fields& /*input*/, const Positions& reads) {
    return std::make_unique<engine::SampledWindow>(context, spec, throttle, reads[0], reads[1]);
  };
  return approximate_node(
      {Approximation::Kind::kSampledWindow, "Sampled Window", spec.text, {scale, draw}, make, 0, schedule_of(window)},
      window->inputs[0], window->fields, Edge::kRelation);
}

Node heavy_groups_node(const NodePtr& stream, const NodePtr& window, const Aggregate& aggregate, const Fields& fields,
                       const ThrottlePtr& throttle) {
  const engine::WindowSpec& spec = as<Window>(window)->spec;
  std::vector<ColumnId> reads;
  std::vector<std::string> keys;
  for (const ExprPtr& key : aggregate.keys) {
    reads.push_back(key->column);
    keys.push_back(to_text(key));
  }
  std::vector<std::string> calls;
  for (const engine::AggregateCall& call : aggregate.calls) {
    if (call.argument) reads.push_back(call.argument->column);
    calls.push_back(call_text(call));
  }
  const auto make = [=](Context& context, const Fields& input, Positions positions) {
    positions.resize(aggregate.keys.size());
    const engine::AggregationSpec groups{
        input, fields, std::move(positions), aggregate.calls, engine::Sameness::kSql, spec.range.has_value()};
    return std::make_unique<engine::HeavyGroups>(context, groups, spec, throttle);
  };
  const std::string detail =
      fmt::format("{}{}by {} {}", fmt::join(calls, ", "), calls.empty() ? "" : " ", fmt::join(keys, ", "), spec.text);
  return approximate_node(
      {Approximation::Kind::kHeavyGroups, "Heavy Groups", detail, reads, make, 0, schedule_of(window)}, stream, fields,
      Edge::kRelation);
}

}  // namespace dsms::plan
