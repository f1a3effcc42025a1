#include "engine/operator/general.hpp"

#include <algorithm>

#include "engine/data/tuning.hpp"

namespace dsms::engine {

namespace {

Fields key_fields(const GeneralSpec& spec) {
  Fields fields;
  for (size_t port = 0; port < spec.inputs.size() && fields.empty(); ++port) {
    for (const size_t position : spec.keys[port]) fields.push_back(spec.inputs[port][position]);
  }
  return fields;
}

}  // namespace

General::General(Context& context, GeneralSpec spec)
    : Operator(context, key_fields(spec)),
      spec_(std::move(spec)),
      keys_(types_of(key_fields(spec_)), spec_.per_row ? Sameness::kIdentical : Sameness::kSql),
      results_(spec_.results),
      difference_(spec_.results, Sameness::kIdentical) {
  for (const Fields& fields : spec_.inputs) {
    has_any_keys_ = has_any_keys_ || has_keys(inputs_.size());
    inputs_.emplace_back(types_of(fields));
  }
}

void General::store(size_t port, const Batch& changes) {
  Input& input = inputs_[port];
  const Selection keys =
      has_keys(port) ? keys_.find_or_insert(changes.project(spec_.keys[port])) : Selection(changes.size());
  const Selection rows = input.rows.find_or_insert(changes);
  input.weights.resize(input.rows.id_limit());
  input.links.grow(input.rows.id_limit());
  input.lists.resize(std::max<size_t>(1, keys_.id_limit()));
  for (size_t i = 0; i < rows.size(); ++i) {
    if (has_keys(port)) touched_.add(keys[i]);
    Weight& weight = input.weights[rows[i]];
    if (weight == 0) input.links.append(input.lists[keys[i]], rows[i]);
    weight += changes.weight(i);
    if (weight != 0) continue;
    input.links.remove(input.lists[keys[i]], rows[i]);
    input.rows.erase(rows[i]);
  }
}

bool General::exists(RowId key) const {
  for (size_t port = 0; port < inputs_.size(); ++port) {
    if (has_keys(port) && !inputs_[port].lists[key].empty()) return true;
  }
  return !has_any_keys_;
}

Portions General::portions(size_t port, RowIds keys) const {
  const Input& input = inputs_[port];
  if (spec_.per_row && port == 0) return {keys_.gather(keys), row_range(1, keys.size())};
  Selection ids;
  Selection owners;
  Selection ends;
  Vector<Weight> weights;
  Weight count = 0;
  for (const RowId key : keys) {
    input.links.collect(input.lists[key], ids);
    while (weights.size() < ids.size()) count += weights.emplace_back(input.weights[ids[weights.size()]]);
    if (count >= kNoRow) throw MemoryLimitExceeded();
    owners.resize(ids.size(), static_cast<RowId>(ends.size()));
    ends.push_back(static_cast<RowId>(count));
  }
  auto calls = make_column(Storage::kInt64, owners.size());
  std::ranges::copy(owners, calls->values<int64_t>());
  Batch rows(ids.size());
  rows.add(std::move(calls));
  rows.add(input.rows.gather(ids));
  rows.set_weights(weights);
  Positions columns = all_positions(rows.width());
  rows = sorted(rows, columns);
  columns.erase(columns.begin());
  return {copies_of(rows.project(columns)), std::move(ends)};
}

void General::forget_results(RowIds keys) {
  Changes old;
  for (const RowId key : keys) {
    const Outcome outcome = std::exchange(outcomes_[key], {});
    result_links_.collect(outcome.rows, old.ids);
    old.weights.resize(old.ids.size(), -outcome.copies);
  }
  difference_.add(old.weighted(results_.gather(old.ids)));
  for (const RowId id : old.ids) results_.erase(id);
}

void General::call(RowIds keys, std::vector<Portions>& inputs) {
  for (size_t port = 0; port < inputs_.size(); ++port) {
    if (has_keys(port)) inputs[port] = portions(port, keys);
  }
  Failures failures;
  const Portions results = spec_.procedure->run(inputs, keys.size(), failures);
  if (!failures.empty()) reject(keys_.gather(keys), failures);

  Changes fresh{results_.insert(results.rows), {}};
  result_links_.grow(results_.id_limit());
  for (size_t call = 0; call < keys.size(); ++call) {
    Outcome& outcome = outcomes_[keys[call]];
    outcome.copies = spec_.per_row ? inputs_[0].weights[inputs_[0].lists[keys[call]].first] : 1;
    for (size_t row = results.begin(call); row < results.end(call); ++row)
      result_links_.append(outcome.rows, fresh.ids[row]);
    fresh.weights.resize(results.end(call), outcome.copies);
  }
  difference_.add(fresh.weighted(results.rows));
}

void General::flush() {
  bool touches_all = !has_any_keys_ && keys_.size() == 0;
  if (touches_all) keys_.find_or_insert(Batch(1));
  for (size_t port = 0; port < inputs_.size(); ++port) {
    RowBag& changes = inputs_[port].changes;
    if (changes.empty()) continue;
    touches_all = touches_all || !has_keys(port);
    store(port, changes.take());
  }
  for (const RowId key : touches_all ? keys_.ids() : Selection()) touched_.add(key);
  if (touched_.empty()) return;

  outcomes_.resize(keys_.id_limit());
  std::vector<Portions> inputs(inputs_.size());
  for (size_t port = 0; port < inputs_.size(); ++port) {
    inputs_[port].lists.resize(keys_.id_limit());
    if (!has_keys(port)) inputs[port].rows = portions(port, Selection{0}).rows;
  }
  in_batches(touched_.take(), [&](RowIds keys) {
    context().host.poll();
    forget_results(keys);
    Selection living;
    for (const RowId key : keys) exists(key) ? living.push_back(key) : keys_.erase(key);
    if (!living.empty()) call(living, inputs);
    const Batch changes = difference_.take();
    in_batches(changes.size(), [&](size_t first, size_t count) { emit(changes.slice(first, count)); });
  });
}

void General::persist(Archive& archive) {
  for (Input& input : inputs_) archive(input);
  archive(keys_, results_, result_links_, outcomes_);
}

}  // namespace dsms::engine
