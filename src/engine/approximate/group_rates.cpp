#include "engine/approximate/group_rates.hpp"

#include <cmath>

#include "engine/approximate/throttle.hpp"

namespace dsms::engine {

namespace {

constexpr size_t kGroupCounts = 1024;
// Beyond this total, the counts are halved.
constexpr int64_t kRecentGroupRows = 1 << 17;
constexpr int64_t kRowsForOnePlan = 1 << 14;
// These find the slope to within 1%.
constexpr int kSlopeBisections = 12;
// About half the step from one scale to the next, so that rounding down gives the nearest.
constexpr double kHalfScaleStep = 1.2;

}  // namespace

ColumnPtr GroupRates::scales_for(const Batch& rows, int32_t scale) {
  const Vector<uint32_t> places = count(rows);
  plan_.rows_left -= std::ssize(places);
  if (scale != plan_.scale || plan_.rows_left <= 0) make_plan(scale);

  // The counts are newer than the plan, so a group that floods the stream loses its favour at once.
  const double factor = kHalfScaleStep * plan_.slope / static_cast<double>(total_);
  auto column = make_column(Storage::kInt32, rows.size());
  auto* scales = column->values<int32_t>();
  for (size_t row = 0; row < places.size(); ++row)
    scales[row] = round_scale(std::clamp(factor * counts_[places[row]], plan_.least, plan_.most));
  return column;
}

Vector<uint32_t> GroupRates::count(const Batch& rows) {
  counts_.resize(kGroupCounts, 0);
  if (total_ > kRecentGroupRows) {
    total_ = 0;
    for (uint32_t& count : counts_) total_ += count /= 2;
  }
  Failures none;
  const ColumnPtr hashes = hash_.evaluate(rows, none);
  Vector<uint32_t> places(rows.size());
  for (size_t row = 0; row < places.size(); ++row) {
    places[row] = hashes->is_null(row) ? 0 : hashes->values<uint64_t>()[row] % kGroupCounts;
    ++counts_[places[row]];
  }
  total_ += std::ssize(places);
  return places;
}

void GroupRates::make_plan(int32_t scale) {
  // The rows of a small group may be the dear ones. So its favour fades from about one row in 200, and the highest
  // scale saves as much work as it would without groups.
  const double least = kHighestScale * std::pow(static_cast<double>(scale) / kHighestScale, 4);
  plan_ = {.scale = scale,
           .rows_left = std::min(total_, kRowsForOnePlan),
           .least = std::max(1.0, least),
           .most = static_cast<double>(std::min(2 * scale, kHighestScale))};
  double low = 1;
  double high = plan_.most * static_cast<double>(total_);
  for (int step = 0; step < kSlopeBisections; ++step) {
    plan_.slope = std::sqrt(low * high);
    (share_kept() * scale > 1 ? low : high) = plan_.slope;
  }
}

double GroupRates::share_kept() const {
  const auto total = static_cast<double>(total_);
  const double factor = plan_.slope / total;
  double kept = 0;
  for (const uint32_t count : counts_) {
    if (count > 0) kept += count / std::clamp(factor * count, plan_.least, plan_.most);
  }
  return kept / total;
}

}  // namespace dsms::engine
