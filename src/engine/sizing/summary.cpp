#include "engine/sizing/summary.hpp"

#include <algorithm>
#include <numeric>

#include "engine/data/archive.hpp"
#include "engine/expression/fields.hpp"

namespace dsms::engine {

namespace {

AggregateFunctionPtr function_at(Summary::Stage stage, const AggregateFunction& whole) {
  const AggregateFunction::Split halves = whole.split().value();
  if (stage == Summary::Stage::kPartial) return halves.partial;
  return stage == Summary::Stage::kFinal ? halves.combine : halves.combine->split().value().partial;
}

// A NaN is no distance from another, and endlessly far from a number.
double distance_between(double left, double right) {
  if (is_equal(left, right)) return 0;
  const double distance = std::fabs(left - right);
  return std::isnan(distance) ? INFINITY : distance;
}

}  // namespace

Summary::Summary(const SizingSpec& spec, Stage stage)
    : keys_(all_positions(spec.keys())),
      has_standing_row_(stage == Stage::kFinal && keys_.empty()),
      groups_(types_of(spec.results, keys_), Sameness::kSql) {
  for (const AggregateFunctionPtr& function : spec.functions)
    accumulators_.push_back(function_at(stage, *function)->make_accumulator(stage == Stage::kFinal));
}

void Summary::add(const Batch& kept) {
  if (kept.empty()) return;
  // Reading a packed batch would leave it unpacked.
  const Batch rows = kept.project(all_positions(kept.width()));
  const Selection groups = groups_.find_or_insert(rows.project(keys_));
  sizes_.resize(groups_.id_limit());
  for (size_t call = 0; call < accumulators_.size(); ++call) {
    accumulators_[call]->grow(groups_.id_limit());
    accumulators_[call]->add(groups, &rows.column(keys_.size() + call), rows.weights());
  }
  Selection emptied;
  for (size_t row = 0; row < groups.size(); ++row) {
    if ((sizes_[groups[row]] += rows.weight(row)) == 0) emptied.push_back(groups[row]);
  }
  for (const RowId group : emptied) groups_.erase(group);
  for (const auto& accumulator : accumulators_) accumulator->reset(emptied);
}

Batch Summary::rows(Failures& failures) {
  const Selection groups = has_standing_row_ ? Selection{0} : groups_.ids();
  Batch all = has_standing_row_ ? Batch(1) : groups_.gather(groups);
  for (const auto& accumulator : accumulators_) {
    if (has_standing_row_) accumulator->grow(1);
    all.add(accumulator->result(groups, failures));
  }
  return all;
}

Batch Summary::take() {
  Failures none;
  Batch all = rows(none);
  groups_.clear();
  sizes_.clear();
  for (const auto& accumulator : accumulators_) accumulator->clear();
  return all.empty() ? all : all.packed();
}

void Summary::persist(Archive& archive) {
  archive(groups_, sizes_);
  for (const auto& accumulator : accumulators_) accumulator->persist(archive);
}

size_t bytes_to_keep(const Batch& rows) {
  constexpr size_t kAllocationBytesPerColumn = 64;
  return rows.empty() ? 0 : rows.bytes() + rows.width() * kAllocationBytesPerColumn;
}

Yardstick::Yardstick(const SizingSpec& spec)
    : keys_(all_positions(spec.keys())), reference_keys_(types_of(spec.results, keys_), Sameness::kSql) {
  for (const ExprPtr& measure : spec.measures) measures_.emplace_back(measure, spec.results, false);
}

Batch Yardstick::answer_of(Summary& summary) {
  Failures ignored;
  const Batch results = summary.rows(ignored);
  Batch answer = results.project(keys_);
  if (results.empty()) return answer;
  for (Evaluator& measure : measures_) {
    ignored.clear();
    answer.add(measure.evaluate(results, ignored));
  }
  return answer;
}

void Yardstick::set_reference(Batch answer) {
  reference_ = std::move(answer);
  reference_keys_.clear();
  // The keys differ, so each gets the number of its row.
  reference_keys_.find_or_insert(reference_.project(keys_));
}

double Yardstick::distance(const Batch& answer) {
  Selection partners(reference_.size(), kNoRow);
  const Selection groups = reference_keys_.find(answer.project(keys_));
  for (RowId row = 0; row < groups.size(); ++row) {
    if (groups[row] != kNoRow) partners[groups[row]] = row;
  }
  Vector<double> greatest(reference_.size());
  for (size_t position = keys_.size(); position < reference_.width(); ++position) {
    const auto* wanted = reference_.column(position).values<double>();
    for (size_t row = 0; row < greatest.size(); ++row) {
      const double given = partners[row] == kNoRow ? 0 : answer.column(position).values<double>()[partners[row]];
      greatest[row] = std::max(greatest[row], distance_between(wanted[row], given));
    }
  }
  return std::accumulate(greatest.begin(), greatest.end(), 0.0) / static_cast<double>(greatest.size());
}

}  // namespace dsms::engine
