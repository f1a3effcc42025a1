// A sampled row carries its scale and its draw up to the first aggregate, where the scale becomes its weight. So that
// is unbiased, it passes only operators whose result for a row does not depend on the rows that were left out.
#include "plan/estimate.hpp"

#include "engine/aggregate/estimates.hpp"
#include "engine/aggregate/functions.hpp"
#include "engine/aggregate/sketches.hpp"
#include "engine/expression/comparison.hpp"
#include "engine/sketch/hash.hpp"
#include "plan/rewrites.hpp"
#include "plan/stream_groups.hpp"

namespace dsms::plan {

namespace {

using engine::Op;
using engine::Placeholder;

// A join of two samples that do not match is rewritten twice, and so is all under it.
constexpr int kMostEstimateVisits = 200000;

// Which of a node's rows its parent can do with.
enum class Need : uint8_t { kAll, kWeighedSample, kAnySample };

// A node with the fields that it had, and perhaps some of these.
struct Estimated {
  NodePtr node;
  std::optional<Field> scale{};
  std::optional<Field> draw{};  // set if the rows are a sample; a scale alone is that of estimates
  std::optional<Field> missed{};
  bool is_of_unknown_quality = false;
  // Of a sample by key: the lists of columns whose hash, with the seed, is the draw.
  std::vector<std::vector<ColumnId>> keys{};
  uint64_t seed = 0;

  bool is_exact() const { return !scale && !missed && !is_of_unknown_quality; }
  Estimated with(NodePtr other) const {
    Estimated copy = *this;
    copy.node = std::move(other);
    return copy;
  }
};

bool any_node(const NodePtr& node, const std::function<bool(const NodePtr&)>& test) {
  return test(node) || std::ranges::any_of(node->inputs, [&](const NodePtr& input) { return any_node(input, test); });
}

bool has_approximation(const NodePtr& root, Approximation::Kind kind) {
  return any_node(root, [&](const NodePtr& node) { return is_approximation(node, kind); });
}

bool asks_for_quality(const NodePtr& node) {
  if (const auto* filter = as<Filter>(node)) return has_placeholders(filter->condition);
  const auto* compute = as<Compute>(node);
  return compute != nullptr && std::ranges::any_of(compute->values, engine::has_placeholders);
}

ExprPtr greater_of(const Field& left, const Field& right) {
  const ExprPtr first = column_expr(left);
  const ExprPtr second = column_expr(right);
  return make_expr(Op::kCase, {comparison_expr(engine::Comparison::kGreater, first, second), first,
                               make_expr(Op::kCoalesce, {second, first})});
}

// Whether rows that match have the same draw.
bool are_drawn_together(const Estimated& left, const Estimated& right, const ExprPtr& condition) {
  std::set<Columns> equal;
  for (const ExprPtr& term : conjuncts(condition)) {
    const auto is_column = [](const ExprPtr& value) { return value->op == Op::kColumn; };
    if (term->op == Op::kEqual && std::ranges::all_of(term->arguments, is_column)) equal.insert(columns_of(term));
  }
  const auto pair_off = [&](const std::vector<ColumnId>& ours, std::vector<ColumnId> theirs) {
    for (const ColumnId id : ours) {
      const auto match = std::ranges::find_if(theirs, [&](ColumnId other) { return equal.contains({id, other}); });
      if (match == theirs.end()) return false;
      theirs.erase(match);
    }
    return theirs.empty();
  };
  return left.seed == right.seed && std::ranges::any_of(left.keys, [&](const auto& ours) {
           return std::ranges::any_of(right.keys, [&](const auto& theirs) { return pair_off(ours, theirs); });
         });
}

// A group that is kept or left out whole would be scaled up to many times its size.
bool groups_by_sampling_key(const Aggregate& aggregate, const Estimated& input) {
  Columns grouped;
  for (const ExprPtr& key : aggregate.keys) {
    if (key->op == Op::kColumn) grouped.insert(key->column);
  }
  return std::ranges::any_of(input.keys, [&](const auto& keys) {
    return std::ranges::all_of(keys, [&](ColumnId id) { return grouped.contains(id); });
  });
}

// Removes the calls that gather sampling errors, and returns their fields.
Fields drop_error_calls(Aggregate& aggregate, Fields& fields) {
  Fields dropped;
  for (auto call = aggregate.calls.begin(); call != aggregate.calls.end();) {
    const auto field = fields.end() - (aggregate.calls.end() - call);
    if (!has_placeholders(call->argument)) {
      ++call;
      continue;
    }
    dropped.push_back(*field);
    fields.erase(field);
    call = aggregate.calls.erase(call);
  }
  return dropped;
}

void add_field(NodePtr& node, const Field& field, const ExprPtr& value) {
  node = make_compute(node, followed_by(columns_for(node->fields), {value}), concatenated(node->fields, {field}));
}

// The rows of a window by time as a stream, with what was done to them one by one. `window` is nullptr if they are not.
struct Unwindowed {
  NodePtr stream;
  NodePtr window;
};

Unwindowed without_window(const NodePtr& node) {
  if (is_by_time(node)) return {node->inputs[0], node};
  if (!as<Compute>(node) && !as<Filter>(node) && !as<Expand>(node) &&
      !is_approximation(node, Approximation::Kind::kWeights))
    return {};
  const Unwindowed under = without_window(node->inputs[0]);
  if (!under.window) return {};
  return {make_node({node->op, {under.stream}, node->fields, Edge::kStream}), under.window};
}

class Estimator {
 public:
  Estimator(const Allowance& allowance, ColumnMaker& maker) : allowance_(allowance), maker_(maker) {}

  Estimated rewrite(const NodePtr& node, Need need) {
    if (++visits_ > kMostEstimateVisits) throw std::length_error("query has too many nested joins to be sampled");
    if (as<Scan>(node)) return scan(node, need);
    if (as<Compute>(node)) return compute(node, need);
    if (as<Aggregate>(node)) return aggregate(node);
    if (as<Join>(node)) return join(node, need);
    if (as<UnionAll>(node)) return union_all(node, need);
    if (is_approximation(node, Approximation::Kind::kScaledSample)) return scaled_sample(node, need);
    const auto* to_stream = as<ToStream>(node);
    if (as<Filter>(node) || as<Instant>(node) || as<Expand>(node) || as<Apply>(node) || is_by_time(node) ||
        is_approximation(node, Approximation::Kind::kSample) ||
        (to_stream != nullptr && to_stream->kind == ToStream::Kind::kRstream))
      return pass_on(node, need);
    if (as<TopK>(node) || as<Over>(node) || as<Window>(node)) return pass_on(node, Need::kAll);
    const bool gives_new_rows = to_stream != nullptr && to_stream->kind == ToStream::Kind::kIstream;
    Estimated result;
    result.node = map_inputs(node, [&](const NodePtr& input) {
      return bare(input, gives_new_rows && need == Need::kAnySample ? need : Need::kAll, result);
    });
    return result;
  }

 private:
  // With only the fields that it had, so that `reader` no longer knows how good its rows are.
  NodePtr bare(const NodePtr& node, Need need, Estimated& reader) {
    const Estimated rows = rewrite(node, need);
    reader.is_of_unknown_quality |= !rows.is_exact();
    return make_projection(rows.node, node->fields);
  }

  ExprPtr filled(const ExprPtr& expr, const Estimated& rows) const {
    return fill_placeholders(expr, [&](Placeholder which) {
      ExprPtr exact = exact_value(which);
      const ExprPtr unknown = null_expr(exact->type);
      if (which == Placeholder::kDraw) return rows.draw ? column_expr(*rows.draw) : unknown;
      if (which == Placeholder::kMissed && !allowance_.drops_groups) return exact;
      const std::optional<Field>& field = which == Placeholder::kScale ? rows.scale : rows.missed;
      return rows.is_of_unknown_quality ? unknown : field ? column_expr(*field) : exact;
    });
  }

  Field extend(NodePtr& node, const ExprPtr& value, const char* name) {
    Field field = maker_.make(name, value->type);
    add_field(node, field, value);
    return field;
  }

  static Estimated sampled(const NodePtr& sample) {
    const Approximation& how = *approximation_of(sample);
    const Fields added = added_fields(sample);
    Estimated rows{.node = sample, .scale = added[0], .draw = added[1], .seed = how.seed};
    if (!how.keys.empty()) rows.keys = {how.keys};
    return rows;
  }

  Estimated scan(const NodePtr& node, Need need) {
    const Scan& scan = *as<Scan>(node);
    if (need == Need::kAll || node->edge != Edge::kStream || !(allowance_.sheds || allowance_.samples_windows))
      return {node};
    const std::optional<std::vector<int>> columns = allowance_.keys_of(scan.source);
    if (!columns) return {node};
    std::vector<ColumnId> keys;
    std::string text = columns->empty() ? "by row" : "by";
    for (const int column : *columns) {
      const Field& key = node->fields.at(std::ranges::find(scan.columns, column) - scan.columns.begin());
      text += (keys.empty() ? " " : ", ") + key.name;
      keys.push_back(key.id);
    }
    engine::SampleSpec spec{
        .seed = allowance_.seed, .throttle = allowance_.throttle, .always_draws = allowance_.samples_windows};
    // The rows of one key may be in several groups, and have to be kept together.
    if (const Exprs& groups = groups_[node]; allowance_.sheds && keys.empty() && !groups.empty()) {
      spec.group_hash = engine::hash_expr(groups);
      for (size_t i = 0; i < groups.size(); ++i) text += (i == 0 ? ", at a rate for each " : ", ") + to_text(groups[i]);
    }
    const Fields added = {maker_.make("scale", engine::integer_type()), maker_.make("draw", engine::bigint_type())};
    return sampled(make_node(sample_node(node, Approximation::Kind::kShed, spec, keys, added, text)));
  }

  Estimated scaled_sample(const NodePtr& node, Need need) {
    if (need == Need::kAll) throw CannotEstimate(CannotEstimate::Cause::kScaledSample);
    Estimated rows = sampled(node);
    rows.node = with_inputs(node, {bare(node->inputs[0], Need::kAll, rows)});
    return rows;
  }

  // For a node that has its first input's fields.
  Estimated pass_on(const NodePtr& node, Need need) {
    Estimated rows = rewrite(node->inputs[0], need);
    if (const auto* filter = as<Filter>(node))
      return rows.with(make_filter(rows.node, {filled(filter->condition, rows)}));
    std::vector<NodePtr> inputs = {rows.node};
    for (size_t i = 1; i < node->inputs.size(); ++i) inputs.push_back(bare(node->inputs[i], Need::kAll, rows));
    rows.node = with_inputs(node, std::move(inputs));
    if (as<Window>(node) && rows.draw && allowance_.samples_windows)
      rows.node = make_node(sampled_window_node(rows.node, rows.scale->id, rows.draw->id, allowance_.throttle));
    return rows;
  }

  Estimated compute(const NodePtr& node, Need need) {
    Estimated rows = rewrite(node->inputs[0], need);
    Exprs values = as<Compute>(node)->values;
    Fields fields = node->fields;
    for (ExprPtr& value : values) value = filled(value, rows);
    for (std::optional<Field>* carried : {&rows.scale, &rows.draw, &rows.missed}) {
      if (!*carried) continue;
      values.push_back(column_expr(**carried));
      *carried = fields.emplace_back(maker_.make(values.back()));
    }
    const auto rename = [&](ColumnId& id) {
      const auto found = std::ranges::find_if(
          values, [&](const ExprPtr& value) { return value->op == Op::kColumn && value->column == id; });
      if (found != values.end()) id = fields[found - values.begin()].id;
      return found != values.end();
    };
    for (std::vector<ColumnId> keys : std::exchange(rows.keys, {})) {
      if (std::ranges::all_of(keys, rename)) rows.keys.push_back(std::move(keys));
    }
    return rows.with(make_node({Compute{std::move(values)}, {rows.node}, std::move(fields), node->edge}));
  }

  Estimated aggregate(const NodePtr& node) {
    Aggregate aggregate = *as<Aggregate>(node);
    const bool scales = !aggregate.calls.empty() && std::ranges::all_of(aggregate.calls, engine::can_be_scaled);
    trace_groups(node->inputs[0], aggregate.keys, groups_);
    Estimated rows = rewrite(node->inputs[0], scales ? Need::kWeighedSample : Need::kAll);
    if (groups_by_sampling_key(aggregate, rows)) rows = rewrite(node->inputs[0], Need::kAll);
    rows.is_of_unknown_quality |= rows.missed.has_value();

    Fields fields = node->fields;
    const Fields needless = rows.is_exact() ? drop_error_calls(aggregate, fields) : Fields();

    // These are computed under the weights, where they can move on under the window.
    Extension columns(rows.node, maker_);
    for (ExprPtr& key : aggregate.keys) key = columns.column_for(key);
    for (engine::AggregateCall& call : aggregate.calls) {
      if (call.argument) call.argument = columns.column_for(filled(call.argument, rows));
    }
    const NodePtr input = rows.draw ? make_node(weights_node(columns.finish(), rows.scale->id)) : columns.finish();
    if (rows.scale) {
      aggregate.calls.push_back(
          {extreme_function("max", rows.scale->type, engine::Extreme::kGreatest), column_expr(*rows.scale)});
      fields.push_back(maker_.make("max(scale)", rows.scale->type));
    }
    Estimated groups = group(input, aggregate, fields);
    groups.is_of_unknown_quality = rows.is_of_unknown_quality;
    for (const Field& field : needless) add_field(groups.node, field, null_expr(field.type));
    if (!rows.scale) return groups;
    const ExprPtr sparsest = make_expr(Op::kCoalesce, {column_expr(fields.back()), exact_value(Placeholder::kScale)});
    groups.scale = extend(groups.node, sparsest, "scale");
    return groups;
  }

  Estimated group(const NodePtr& input, const Aggregate& aggregate, const Fields& fields) {
    const auto splits = [](const engine::AggregateCall& call) { return !call.distinct && call.function->split(); };
    const bool may_drop = allowance_.drops_groups && !aggregate.keys.empty() && aggregate.standing.empty() &&
                          std::ranges::all_of(aggregate.calls, splits);
    const auto [stream, window] = may_drop ? without_window(input) : Unwindowed();
    if (!window) return {make_node({aggregate, {input}, fields, Edge::kRelation})};
    const Field missed = maker_.make("missed", engine::bigint_type());
    return {.node = make_node(
                heavy_groups_node(stream, window, aggregate, concatenated(fields, {missed}), allowance_.throttle)),
            .missed = missed};
  }

  // A side can be sampled if no row of the result comes from the lack of one of its rows. Both can, if rows that match
  // are kept together. A pair is then as rare as the rarer of them.
  Estimated join(const NodePtr& node, Need need) {
    const Join& join = *as<Join>(node);
    const auto need_of = [&](size_t side) {
      return is_padded(join.kind, side) || (side == 1 && !has_pairs(join.kind)) ? Need::kAll : need;
    };
    const Estimated left = rewrite(node->inputs[0], need_of(0));
    Estimated right = rewrite(node->inputs[1], left.draw && left.keys.empty() ? Need::kAll : need_of(1));
    if (left.draw && right.draw && !are_drawn_together(left, right, join.condition))
      right = rewrite(node->inputs[1], Need::kAll);

    Estimated pairs =
        (left.is_exact() || (right.draw && !left.draw) ? right : left).with(with_inputs(node, {left.node, right.node}));
    const bool has_right = has_pairs(join.kind) || join.kind == JoinKind::kSingle;
    if (!has_right) pairs = left.with(pairs.node);
    if (right.is_exact() || (has_right && left.is_exact())) return pairs;
    const bool are_alike = has_right && left.scale && right.scale && left.draw.has_value() == right.draw.has_value();
    pairs.is_of_unknown_quality =
        !are_alike || left.is_of_unknown_quality || right.is_of_unknown_quality || right.missed;
    if (!are_alike) return pairs;
    pairs.scale = extend(pairs.node, greater_of(*left.scale, *right.scale), "scale");
    if (left.draw) pairs.draw = extend(pairs.node, greater_of(*left.draw, *right.draw), "draw");
    pairs.keys.insert(pairs.keys.end(), right.keys.begin(), right.keys.end());
    return pairs;
  }

  Estimated union_all(const NodePtr& node, Need need) {
    std::vector<Estimated> parts;
    Estimated all;
    for (const NodePtr& input : node->inputs) {
      const Estimated& part = parts.emplace_back(rewrite(input, need));
      all.is_of_unknown_quality |= part.is_of_unknown_quality || (!part.is_exact() && !part.draw);
    }
    Fields fields = node->fields;
    if (std::ranges::any_of(parts, [](const Estimated& part) { return part.draw.has_value(); })) {
      all.scale = fields.emplace_back(maker_.make("scale", engine::integer_type()));
      all.draw = fields.emplace_back(maker_.make("draw", engine::bigint_type()));
    }
    std::vector<NodePtr> inputs;
    for (Estimated& part : parts) {
      Fields own = node->inputs[inputs.size()]->fields;
      if (all.draw) {
        own.push_back(part.draw ? *part.scale : extend(part.node, exact_value(Placeholder::kScale), "scale"));
        own.push_back(part.draw ? *part.draw : extend(part.node, exact_value(Placeholder::kDraw), "draw"));
      }
      inputs.push_back(make_projection(part.node, own));
    }
    return all.with(make_node({UnionAll{}, std::move(inputs), std::move(fields), node->edge}));
  }

  const Allowance& allowance_;
  ColumnMaker& maker_;
  StreamGroups groups_;
  int visits_ = 0;
};

}  // namespace

Query with_estimates(const Query& query, const Allowance& allowance) {
  using enum Approximation::Kind;
  if (!allowance.sheds && !allowance.samples_windows && !allowance.drops_groups &&
      !has_approximation(query.root, kScaledSample) && !any_node(query.root, asks_for_quality))
    return query;
  ColumnMaker maker(query.next_id);
  // After these, each join has its own equalities, and each filter is under its window.
  const NodePtr prepared = push_filters(lower(query.root, maker));
  Query estimated = query;
  estimated.root =
      make_projection(Estimator(allowance, maker).rewrite(prepared, Need::kAnySample).node, query.root->fields);
  estimated.next_id = maker.make("", {}).id;
  const auto require = [&](bool is_wanted, Approximation::Kind kind, CannotEstimate::Cause cause) {
    if (is_wanted && !has_approximation(estimated.root, kind)) throw CannotEstimate(cause);
  };
  require(allowance.sheds, kShed, CannotEstimate::Cause::kNothingToShed);
  require(allowance.samples_windows, kSampledWindow, CannotEstimate::Cause::kNoWindow);
  require(allowance.drops_groups, kHeavyGroups, CannotEstimate::Cause::kNoGroups);
  return estimated;
}

}  // namespace dsms::plan
