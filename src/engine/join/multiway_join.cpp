#include "engine/join/multiway_join.hpp"

#include <algorithm>
#include <map>

#include "engine/data/tuning.hpp"

namespace dsms::engine {

namespace {

using Origin = NestSpec::Origin;
// Columns that the keys make equal form a class, which is known by one of them.
using Classes = std::map<Origin, Origin>;

constexpr size_t kSampledTuples = 32;

Classes classes_of(const NestSpec& spec) {
  Classes classes;
  for (const NestSpec::Member& member : spec.members) {
    for (const JoinKey& key : member.join.keys) {
      const Origin left = member.columns[0][key.columns[0]];
      const Origin right = member.columns[1][key.columns[1]];
      const Origin kept = classes.try_emplace(left, left).first->second;
      const Origin merged = classes.try_emplace(right, right).first->second;
      for (auto& [column, its_class] : classes) its_class = its_class == merged ? kept : its_class;
    }
  }
  return classes;
}

// For each input, its column in each class that it has.
std::vector<std::map<Origin, size_t>> key_columns(const NestSpec& spec) {
  std::vector<std::map<Origin, size_t>> columns(spec.inputs.size());
  for (const auto& [column, its_class] : classes_of(spec)) columns[column.input][its_class] = column.position;
  return columns;
}

std::set<std::vector<Origin>> common_classes(const std::vector<std::map<Origin, size_t>>& columns) {
  std::set<std::vector<Origin>> sets;
  for (size_t one = 0; one < columns.size(); ++one) {
    for (size_t other = 0; other < one; ++other) {
      std::vector<Origin> common;
      for (const auto& [its_class, position] : columns[one]) {
        if (columns[other].contains(its_class)) common.push_back(its_class);
      }
      if (!common.empty()) sets.insert(std::move(common));
    }
  }
  return sets;
}

}  // namespace

bool MultiwayJoin::can_run(const NestSpec& spec) {
  size_t distinct = 0;
  for (const auto& columns : key_columns(spec)) distinct += columns.size();
  return distinct == classes_of(spec).size();
}

MultiwayJoin::MultiwayJoin(const NestSpec& spec, Host& host) : host_(host), output_(spec.members.back().both_sides()) {
  for (const auto& [fields, name] : spec.inputs)
    inputs_.push_back({name, RowTable(types_of(fields), Sameness::kIdentical)});
  const std::vector<std::map<Origin, size_t>> columns = key_columns(spec);
  for (const std::vector<Origin>& classes : common_classes(columns)) {
    for (size_t input = 0; input < inputs_.size(); ++input) {
      Positions positions;
      for (const Origin& each : classes) {
        if (columns[input].contains(each)) positions.push_back(columns[input].at(each));
      }
      if (positions.size() == classes.size()) inputs_[input].links.push_back({keys_.size(), std::move(positions)});
    }
    Types types;
    for (const auto& [input, position] : classes) types.push_back(spec.inputs[input].fields[position].type);
    keys_.push_back({RowTable(types, Sameness::kSql)});
  }
  for (const NestSpec::Member& member : spec.members) {
    const JoinSpec& join = member.join;
    if (!join.residual) continue;
    residuals_.push_back(
        {Evaluator(join.residual, concatenated(join.fields[0], join.fields[1]), false), member.both_sides()});
  }
}

void MultiwayJoin::change(size_t input, const Batch& batch, const BatchConsumer& consumer) {
  Changes stored = store(input, batch);
  if (stored.ids.empty()) return;
  Tuples tuples{std::vector<Selection>(inputs_.size()), std::move(stored.weights)};
  tuples.ids[input] = std::move(stored.ids);
  std::vector<size_t>& order = inputs_[input].order;
  if (order.empty()) {
    order = all_positions(inputs_.size());
    std::erase(order, input);
  }
  extend(tuples, order, consumer);
  tidy(input, tuples.ids[input]);
}

Changes MultiwayJoin::store(size_t input, const Batch& batch) {
  Input& own = inputs_[input];
  Positions keys;
  for (const Link& link : own.links) keys.insert(keys.end(), link.columns.begin(), link.columns.end());
  const Batch rows = without_nulls(batch, keys);
  if (rows.empty()) return {};
  const Selection ids = own.rows.find_or_insert(rows);
  own.weights.resize(own.rows.id_limit());
  for (Link& link : own.links) {
    Keys& shared = keys_[link.keys];
    const Selection buckets = shared.buckets.find_or_insert(rows.project(link.columns));
    shared.sizes.resize(shared.buckets.id_limit());
    link.lists.resize(shared.sizes.size());
    link.sizes.resize(shared.sizes.size());
    link.homes.resize(own.weights.size(), kNoRow);
    link.rows.grow(own.weights.size());
    for (size_t row = 0; row < ids.size(); ++row) {
      if (std::exchange(link.homes[ids[row]], buckets[row]) != kNoRow) continue;
      link.rows.append(link.lists[buckets[row]], ids[row]);
      ++link.sizes[buckets[row]];
      ++shared.sizes[buckets[row]];
    }
  }
  Changes stored{ids, Vector<Weight>(ids.size())};
  for (size_t row = 0; row < ids.size(); ++row) own.weights[ids[row]] += stored.weights[row] = rows.weight(row);
  return stored;
}

// Forgets the rows and buckets that are gone.
void MultiwayJoin::tidy(size_t input, RowIds ids) {
  Input& own = inputs_[input];
  for (const RowId id : ids) {
    if (own.weights[id] != 0 || !own.rows.contains(id)) continue;
    own.rows.erase(id);
    for (Link& link : own.links) {
      const RowId bucket = std::exchange(link.homes[id], kNoRow);
      link.rows.remove(link.lists[bucket], id);
      --link.sizes[bucket];
      if (--keys_[link.keys].sizes[bucket] == 0) keys_[link.keys].buckets.erase(bucket);
    }
  }
}

std::vector<MultiwayJoin::Bridge> MultiwayJoin::bridges_from(const Tuples& tuples) const {
  std::vector<Bridge> nearest(keys_.size());
  for (size_t from = 0; from < inputs_.size(); ++from) {
    if (tuples.ids[from].empty()) continue;
    for (const Link& link : inputs_[from].links) nearest[link.keys] = {from, &link};
  }
  std::vector<Bridge> bridges;
  for (size_t to = 0; to < inputs_.size(); ++to) {
    if (!tuples.ids[to].empty()) continue;
    for (const Link& link : inputs_[to].links) {
      if (const Bridge& end = nearest[link.keys]; end.near != nullptr)
        bridges.push_back({end.from, end.near, to, &link});
    }
  }
  return bridges;
}

// `order` has the inputs that the tuples lack.
void MultiwayJoin::extend(const Tuples& tuples, std::span<size_t> order, const BatchConsumer& consumer) {
  host_.poll();
  if (order.empty()) return finish(tuples, consumer);
  const size_t count = tuples.weights.size();
  const auto bucket_of = [&](const Bridge& bridge, size_t tuple) {
    return bridge.near->homes[tuples.ids[bridge.from][tuple]];
  };
  const auto matches = [&](const Bridge& bridge, size_t tuple) {
    const RowId bucket = bucket_of(bridge, tuple);
    return bucket < bridge.far->sizes.size() ? bridge.far->sizes[bucket] : 0;
  };
  std::vector<Bridge> checks = bridges_from(tuples);
  const Bridge best = std::ranges::min(checks, {}, [&](const Bridge& bridge) {
    uint64_t all = 0;
    for (size_t tuple = 0; tuple < count; tuple += count / kSampledTuples + 1) all += matches(bridge, tuple);
    return all;
  });
  std::erase_if(checks, [&](const Bridge& bridge) { return bridge.to != best.to || bridge.far == best.far; });
  std::iter_swap(order.begin(), std::ranges::find(order, best.to));

  Selection sources;
  Selection partners;
  const auto pass_on = [&] {
    Tuples longer{std::vector<Selection>(inputs_.size()), Vector<Weight>(sources.size())};
    for (size_t input = 0; input < inputs_.size(); ++input) {
      const Selection& ids = tuples.ids[input];
      if (!ids.empty())
        std::ranges::transform(sources, std::back_inserter(longer.ids[input]), [&](RowId i) { return ids[i]; });
    }
    for (size_t i = 0; i < sources.size(); ++i)
      longer.weights[i] = tuples.weights[sources[i]] * inputs_[best.to].weights[partners[i]];
    longer.ids[best.to] = std::exchange(partners, {});
    sources.clear();
    extend(longer, order.subspan(1), consumer);
  };
  for (RowId tuple = 0; tuple < count; ++tuple) {
    if (matches(best, tuple) == 0) continue;
    for (RowId row = best.far->lists[bucket_of(best, tuple)].first; row != kNoRow; row = best.far->rows.next(row)) {
      const auto differs = [&](const Bridge& check) { return check.far->homes[row] != bucket_of(check, tuple); };
      if (std::ranges::any_of(checks, differs)) continue;
      sources.push_back(tuple);
      partners.push_back(row);
      if (sources.size() >= tuning.batch_rows) pass_on();
    }
  }
  if (!sources.empty()) pass_on();
}

void MultiwayJoin::finish(const Tuples& tuples, const BatchConsumer& consumer) {
  std::vector<Batch> rows;
  rows.reserve(inputs_.size());
  for (size_t input = 0; input < inputs_.size(); ++input) rows.push_back(inputs_[input].rows.gather(tuples.ids[input]));
  const auto with_columns = [&](const std::vector<Origin>& columns) {
    Batch batch(tuples.weights.size());
    for (const auto& [input, position] : columns) batch.add(rows[input], position);
    return batch;
  };
  Batch output = with_columns(output_);
  output.set_weights(tuples.weights);
  if (residuals_.empty()) return consumer(output);
  Vector<Bool> passes(output.size(), 1);
  for (Residual& residual : residuals_) {
    Failures none;
    const ColumnPtr verdicts = residual.test.evaluate(with_columns(residual.columns), none);
    std::transform(passes.begin(), passes.end(), verdicts->values<Bool>(), passes.begin(), std::bit_and<>());
  }
  consumer(output.select(rows_where(output.size(), [&](size_t row) { return passes[row] != 0; })));
}

std::string MultiwayJoin::order_text() const {
  std::string text;
  for (const Input& input : inputs_) {
    if (input.order.empty()) continue;
    text += (text.empty() ? "" : "; ") + input.name;
    for (const size_t next : input.order) text += ", " + inputs_[next].name;
  }
  return text;
}

void MultiwayJoin::persist(Archive& archive) {
  for (Keys& keys : keys_) archive(keys.buckets, keys.sizes);
  for (Input& input : inputs_) {
    archive(input.rows, input.weights, input.order);
    for (Link& link : input.links) archive(link.homes, link.rows, link.lists, link.sizes);
  }
}

}  // namespace dsms::engine
