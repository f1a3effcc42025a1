#include "engine/approximate/sample.hpp"

#include <numeric>

#include "engine/expression/fields.hpp"
#include "engine/sketch/hash.hpp"

namespace dsms::engine {

namespace {
// The throttle is asked again after about so many rows have been passed on.
constexpr size_t kRowsAtOneScale = 1024;
}  // namespace

Sample::Sample(Context& context, SampleSpec spec, const Fields& input, Positions keys)
    : Operator(context), spec_(std::move(spec)), keys_(std::move(keys)), key_types_(types_of(input, keys_)) {
  if (spec_.group_hash) group_rates_.emplace(spec_.group_hash, input);
}

void Sample::persist(Archive& archive) {
  archive(rows_);
  if (group_rates_) archive(*group_rates_);
}

void Sample::push(size_t /*port*/, const Batch& batch) {
  if (!spec_.throttle) {
    sample(batch, spec_.scale, spec_.highest_draw);
    return;
  }
  for (size_t first = 0; first < batch.size();) {
    const int32_t scale = spec_.throttle->scale();
    const size_t count = std::min(batch.size() - first, kRowsAtOneScale * scale);
    const Batch rows = count == batch.size() ? batch : batch.slice(first, count);
    const bool by_group = group_rates_ && scale > 1 && scale < kHighestScale;
    const size_t kept = by_group ? sample_groups(rows, scale) : sample(rows, scale, highest_draw(scale));
    if (scale > 1)
      spec_.throttle->report(Throttle::Loss::kShed, now(), now() + context().tick, static_cast<int64_t>(count - kept));
    first += count;
  }
}

ColumnPtr Sample::draw(const Batch& batch) const {
  auto column = make_column(Storage::kInt64, batch.size());
  auto* draws = column->values<uint64_t>();
  if (keys_.empty()) {
    std::iota(draws, draws + batch.size(), rows_);
  } else {
    hash_rows(batch.project(keys_), key_types_, ColumnOrder::kAny, draws);
  }
  const uint64_t offset = scramble(spec_.seed);
  for (size_t row = 0; row < batch.size(); ++row) draws[row] = scramble(draws[row] + offset) >> 1;
  return column;
}

size_t Sample::sample(const Batch& batch, int32_t scale, int64_t highest) {
  const bool keeps_all = highest == INT64_MAX;
  const ColumnPtr draws =
      keeps_all && !spec_.always_draws ? filled_column<int64_t>(Storage::kInt64, batch.size(), 0) : draw(batch);
  rows_ += batch.size();
  Batch rows = batch;
  rows.add(filled_column(Storage::kInt32, batch.size(), scale));
  rows.add(draws);
  if (!keeps_all) {
    const auto* values = draws->values<int64_t>();
    rows = rows.select(rows_where(batch.size(), [&](size_t row) { return values[row] <= highest; }));
  }
  emit(rows);
  return rows.size();
}

size_t Sample::sample_groups(const Batch& batch, int32_t scale) {
  Batch rows = batch;
  rows.add(group_rates_->scales_for(batch, scale));
  rows.add(draw(batch));
  rows_ += batch.size();
  const auto* scales = rows.column(batch.width()).values<int32_t>();
  const auto* draws = rows.column(batch.width() + 1).values<int64_t>();
  // The same test as against highest_draw, with no division.
  rows = rows.select(rows_where(
      batch.size(), [&](size_t row) { return static_cast<__int128>(draws[row]) * scales[row] <= INT64_MAX; }));
  emit(rows);
  return rows.size();
}

// An earlier row is in the window whenever a later one is, as long as they leave together.
void Contenders::push(size_t /*port*/, const Batch& batch) {
  const Time leaves = bounds_.leaves(now());
  if (leaves <= bounds_.enters(now())) return;
  if (std::exchange(leaves_, leaves) != leaves) lowest_.clear();
  const auto* draws = batch.column(draw_).values<int64_t>();
  emit(batch.select(rows_where(batch.size(), [&](size_t row) {
    if (lowest_.size() == wanted_) {
      if (draws[row] >= lowest_.front()) return false;
      std::ranges::pop_heap(lowest_);
      lowest_.pop_back();
    }
    lowest_.push_back(draws[row]);
    std::ranges::push_heap(lowest_);
    return true;
  })));
}

void FirstSeen::push(size_t /*port*/, const Batch& batch) {
  const Time start = period_ ? round_down(now(), *period_) : kBeginning;
  if (std::exchange(period_start_, start) != start) seen_.clear();
  Vector<uint64_t> hashes(batch.size());
  hash_rows(batch.project(keys_), key_types_, ColumnOrder::kMatters, hashes.data());
  emit(batch.select(rows_where(batch.size(), [&](size_t row) { return seen_.insert(hashes[row]); })));
}

void Weigh::push(size_t /*port*/, const Batch& batch) {
  const std::span scales(batch.column(scale_).values<int32_t>(), batch.size());
  if (std::ranges::max(scales) == 1) return emit(batch);
  auto weights = make_column(Storage::kInt64, batch.size());
  with_weights(batch.weights(), [&](auto weight_of) {
    for (size_t row = 0; row < batch.size(); ++row) weights->set<Weight>(row, weight_of(row) * scales[row]);
  });
  Batch weighed = batch;
  weighed.set_weights(std::move(weights));
  emit(weighed);
}

}  // namespace dsms::engine
