#include "engine/operator/range_index.hpp"

#include "engine/data/rank.hpp"
#include "engine/data/tuning.hpp"

namespace dsms::engine {

namespace {

constexpr Interval kEverything{std::numeric_limits<int64_t>::min(), std::numeric_limits<int64_t>::max()};

}  // namespace

RangeIndex::RangeIndex(std::vector<JoinKey> keys, const Types& types, const std::array<Side, 2>& sides)
    : JoinIndex(std::move(keys), types), buckets_(Types(3, bigint_type()), Sameness::kIdentical) {
  for (size_t side = 0; side < 2; ++side) {
    const auto& [ends, fields, retracts] = sides[side];
    if (ends.low) ends_[side][0].emplace(ends.low, fields, retracts);
    if (ends.high) ends_[side][1].emplace(ends.high, fields, retracts);
  }
}

// An end that fails is no limit, so that the join's own test meets the failure, if nothing guards against it.
RangeIndex::Located RangeIndex::locate_rows(size_t side, const Batch& batch, bool insert) {
  Vector<Interval> intervals(batch.size(), kEverything);
  Vector<Bool> excluded(batch.size());
  for (size_t which = 0; which < 2; ++which) {
    std::optional<Evaluator>& evaluator = ends_[side][which];
    if (!evaluator) continue;
    Failures failures;
    const ColumnPtr values = evaluator->evaluate(batch, failures);
    Vector<Bool> failed(batch.size());
    for (const Failure& failure : failures) failed[failure.row] = 1;
    const auto end = which == 0 ? &Interval::low : &Interval::high;
    visit(values->storage(), [&]<typename T>(T) {
      for (size_t row = 0; row < batch.size(); ++row) {
        if (!values->is_null(row)) {
          intervals[row].*end = rank_of(values->values<T>()[row]);
        } else if (failed[row] == 0) {
          excluded[row] = 1;
        }
      }
    });
  }
  const Selection rows = rows_where(batch.size(), [&](size_t row) { return excluded[row] == 0; });
  const Selection groups = locate(keys_of(side, batch).select(rows), insert);
  Located located;
  for (size_t i = 0; i < rows.size(); ++i) {
    if (groups[i] == kNoRow) continue;
    located.rows.push_back(rows[i]);
    located.groups.push_back(groups[i]);
    located.intervals.push_back(intervals[rows[i]]);
  }
  return located;
}

Selection RangeIndex::place(size_t side, const Batch& batch) {
  const Located located = locate_rows(side, batch, true);
  Batch keys(located.rows.size());
  const auto add_column = [&](auto value_of) {
    auto column = make_column(Storage::kInt64, keys.size());
    for (size_t i = 0; i < keys.size(); ++i) column->set<int64_t>(i, value_of(i));
    keys.add(std::move(column));
  };
  add_column([&](size_t i) { return int64_t{located.groups[i]} * 2 + static_cast<int64_t>(side); });
  add_column([&](size_t i) { return located.intervals[i].low; });
  add_column([&](size_t i) { return located.intervals[i].high; });
  const Selection buckets = buckets_.find_or_insert(keys);

  homes_.resize(buckets_.id_limit());
  groups_.resize(JoinIndex::bucket_limit());
  Selection places(batch.size(), kNoRow);
  for (size_t i = 0; i < buckets.size(); ++i) {
    places[located.rows[i]] = buckets[i];
    if (homes_[buckets[i]].group != kNoRow) continue;
    homes_[buckets[i]] = {located.groups[i], static_cast<uint32_t>(side)};
    forest_.insert(groups_[located.groups[i]].roots[side], buckets[i], located.intervals[i]);
  }
  return places;
}

void RangeIndex::find_leads(size_t side, const Batch& batch, RowIds places, const LeadConsumer& consumer) {
  Vector<Lead> leads;
  const auto search = [&](RowId row, RowId group, Interval interval) {
    forest_.find(groups_[group].roots[1 - side], interval, [&](RowId bucket) { leads.push_back({row, bucket}); });
    if (leads.size() < tuning.batch_rows) return;
    consumer(leads);
    leads.clear();
  };
  for (RowId row = 0; row < places.size(); ++row) {
    if (places[row] != kNoRow) search(row, homes_[places[row]].group, forest_.interval(places[row]));
  }
  if (places.empty()) {
    const Located located = locate_rows(side, batch, false);
    for (size_t i = 0; i < located.rows.size(); ++i) search(located.rows[i], located.groups[i], located.intervals[i]);
  }
  consumer(leads);
}

void RangeIndex::erase(RowId bucket) {
  const Home home = std::exchange(homes_[bucket], {});
  std::array<RowId, 2>& roots = groups_[home.group].roots;
  forest_.erase(roots[home.side], bucket);
  buckets_.erase(bucket);
  if (roots == Group().roots) JoinIndex::erase(home.group);
}

void RangeIndex::persist(Archive& archive) {
  JoinIndex::persist(archive);
  archive(buckets_, homes_, groups_, forest_);
  for (auto& side : ends_) {
    for (std::optional<Evaluator>& end : side) {
      if (end) archive(*end);
    }
  }
}

}  // namespace dsms::engine
