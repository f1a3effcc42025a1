#include "plan/join_maker.hpp"

#include "engine/join/expiring_join.hpp"
#include "engine/join/multiway_join.hpp"
#include "engine/join/nested_join.hpp"
#include "plan/rewrites.hpp"
#include "plan/techniques.hpp"

namespace dsms::plan {

namespace {

bool expires_in_order(const NodePtr& node) {
  return is_projection(node) ? expires_in_order(node->inputs[0]) : is_by_time(node) && as<Window>(node)->spec.range;
}

// Rows that never leave are better merged with their equals, unless they have a time, which makes those rare.
bool keeps_timed_rows(const NodePtr& node) {
  NodePtr window = node;
  while (is_projection(window)) window = window->inputs[0];
  const auto is_time = [](const Field& field) { return field.type.sql.oid == engine::timestamp_type().sql.oid; };
  return is_by_time(window) && std::ranges::any_of(node->fields, is_time);
}

engine::JoinSpec join_spec(const Node& node) {
  const Join& join = std::get<Join>(node.op);
  using Alone = engine::JoinSpec::Alone;
  engine::JoinSpec spec;
  for (size_t side = 0; side < 2; ++side) {
    spec.fields[side] = node.inputs[side]->fields;
    spec.in_order[side] = expires_in_order(node.inputs[side]) || keeps_timed_rows(node.inputs[side]);
    if (keeps_unmatched(join.kind, side)) spec.alone[side] = Alone::kUnmatched;
    if (node.inputs[side]->edge == Edge::kStream) spec.stream_side = side;
  }
  if (join.kind == JoinKind::kSemi) spec.alone[0] = Alone::kMatched;
  if (join.kind == JoinKind::kMark) spec.alone[0] = Alone::kMarked;
  if (join.kind == JoinKind::kSingle) spec.alone[0] = Alone::kWithOnly;
  spec.ranges = ranges_of(node);
  spec.emits_pairs = has_pairs(join.kind);
  for (const ExprPtr& key : join.keys) {
    const size_t left = reads_only(key->arguments[0], spec.fields[0]) ? 0 : 1;
    spec.keys.push_back({{position_of(spec.fields[0], key->arguments[left]->column),
                          position_of(spec.fields[1], key->arguments[1 - left]->column)},
                         key->op == engine::Op::kNotDistinct});
    if (key->op == engine::Op::kWithin) spec.network_side = 1 - left;
  }
  if (!conjuncts(join.condition).empty()) spec.residual = join.condition;
  spec.retracts = has_retractions(node);
  return spec;
}

bool can_be_member(const Node& node) {
  const auto* join = std::get_if<Join>(&node.op);
  if (join == nullptr || join->drops_rows() || join->keys.empty()) return false;
  const engine::RangeEnds ends = ranges_of(node)[0];
  return (join->kind == JoinKind::kInner || (join->kind == JoinKind::kSemi && node.edge == Edge::kStream)) &&
         std::ranges::all_of(join->keys, [](const ExprPtr& key) { return key->op == engine::Op::kEqual; }) &&
         !can_fail(join->condition) && is_repeatable(join->condition) && !ends.low && !ends.high;
}

// The alias before a column's name, or else the whole of it.
std::string alias_of(const Field& field) {
  const size_t end = field.name.find_first_of(".( ");
  return end != std::string::npos && field.name[end] == '.' ? field.name.substr(0, end) : field.name;
}

}  // namespace

JoinMaker::JoinMaker(const NodePtr& root, engine::Context& context) : context_(context) { count_readers(root); }

void JoinMaker::count_readers(const NodePtr& node) {
  if (readers_[node.get()]++ > 0) return;
  for (const NodePtr& input : node->inputs) count_readers(input);
}

bool JoinMaker::leads_to_member(const NodePtr& node) const {
  return readers_.at(node.get()) == 1 &&
         (is_projection(node) ? leads_to_member(node->inputs[0]) : can_be_member(*node));
}

JoinMaker::Origins JoinMaker::add_below(const NodePtr& node, Nest& nest) const {
  if (!is_projection(node)) return add_member(*node, nest);
  const Origins below = add_below(node->inputs[0], nest);
  Origins chosen;
  for (const ExprPtr& value : as<Compute>(node)->values)
    chosen.push_back(below[position_of(node->inputs[0]->fields, value->column)]);
  return chosen;
}

JoinMaker::Origins JoinMaker::add_member(const Node& node, Nest& nest) const {
  engine::NestSpec::Member member{join_spec(node), {}, {}};
  for (size_t side = 0; side < 2; ++side) {
    const NodePtr& input = node.inputs[side];
    if (input->edge == node.edge && leads_to_member(input)) {
      member.columns[side] = add_below(input, nest);
      continue;
    }
    const size_t number = nest.spec.inputs.size();
    member.inputs[side] = number;
    nest.spec.inputs.push_back({input->fields, alias_of(input->fields[member.join.keys[0].columns[side]])});
    for (size_t position = 0; position < input->fields.size(); ++position)
      member.columns[side].push_back({number, position});
  }
  Origins both = member.both_sides();
  nest.spec.members.push_back(std::move(member));
  nest.members.push_back(&node);
  return both;
}

std::unique_ptr<engine::Operator> JoinMaker::make(const Node& node) {
  if (techniques.adaptive_order && !made_.contains(&node) && can_be_member(node)) {
    Nest nest;
    add_member(node, nest);
    if (nest.members.size() > 1 && (node.edge == Edge::kStream || engine::MultiwayJoin::can_run(nest.spec))) {
      auto operators = make_nest(context_, nest.spec);
      for (size_t i = 0; i < operators.size(); ++i) made_[nest.members[i]] = std::move(operators[i]);
    }
  }
  if (auto member = made_.extract(&node)) return std::move(member.mapped());
  const Join& join = std::get<Join>(node.op);
  if (join.drops_rows()) return std::make_unique<engine::ExpiringJoin>(context_, join_spec(node), join.expiry);
  return std::make_unique<engine::Join>(context_, join_spec(node));
}

}  // namespace dsms::plan
