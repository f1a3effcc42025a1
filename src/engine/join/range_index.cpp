#include "engine/join/range_index.hpp"

#include <algorithm>

#include "engine/data/rank.hpp"
#include "engine/data/tuning.hpp"

namespace dsms::engine {

namespace {

constexpr Interval kEverything{std::numeric_limits<int64_t>::min(), std::numeric_limits<int64_t>::max()};

Types types_of_limits(const RangeEnds& ends) {
  return {ends.low ? ends.low->type : bigint_type(), ends.high ? ends.high->type : bigint_type()};
}

// Sets the low or the high end of each interval whose value is not NULL.
template <typename EndOf>
void set_ends(std::span<Interval> intervals, const Column& values, bool low, EndOf end_of) {
  for (size_t i = 0; i < intervals.size(); ++i) {
    if (!values.is_null(i)) (low ? intervals[i].low : intervals[i].high) = end_of(i);
  }
}

bool has_rank(const Type& type) { return type.storage != Storage::kBytes && !type.ordering; }

}  // namespace

RangeIndex::RangeIndex(std::vector<JoinKey> keys, const Types& types, const std::array<Side, 2>& sides)
    : JoinIndex(std::move(keys), types),
      limits_(types_of_limits(sides[0].ends)),
      by_value_(!std::ranges::all_of(limits_, has_rank)),
      buckets_(by_value_ ? Types{limits_[0], limits_[1], bigint_type()} : Types(3, bigint_type()), Sameness::kSql),
      forest_(by_value_ ? IntervalForest::Less(std::bind_front(&RangeIndex::is_less_by_value, this)) : nullptr) {
  for (size_t limit = 0; by_value_ && limit < 2; ++limit)
    orders_.emplace_back(buckets_.store(), limits_,
                         std::vector{RowOrder::Key{limit, false, false, limits_[limit].ordering}});
  for (size_t side = 0; side < 2; ++side) {
    const auto& [ends, fields, retracts] = sides[side];
    if (ends.low) ends_[side][0].emplace(ends.low, fields, retracts);
    if (ends.high) ends_[side][1].emplace(ends.high, fields, retracts);
  }
}

bool RangeIndex::is_less_by_value(int64_t left, int64_t right) const {
  if (std::min(left, right) == kEverything.low || std::max(left, right) == kEverything.high) return left < right;
  return orders_[left % 2].by_keys(static_cast<RowId>(left / 2), static_cast<RowId>(right / 2)) < 0;
}

// An end that fails is no limit, so that the join's own test meets the failure, if nothing guards against it.
RangeIndex::Located RangeIndex::locate_rows(size_t side, const Batch& batch, bool insert) {
  Batch values(batch.size());
  Vector<Bool> excluded(batch.size());
  for (size_t limit = 0; limit < 2; ++limit) {
    std::optional<Evaluator>& evaluator = ends_[side][limit ^ side];
    if (!evaluator) {
      values.add(null_column(limits_[limit].storage, batch.size()));
      continue;
    }
    Failures failures;
    values.add(evaluator->evaluate(batch, failures));
    Vector<Bool> failed(batch.size());
    for (const Failure& failure : failures) failed[failure.row] = 1;
    const Bool* nulls = values.column(limit).nulls();
    for (size_t row = 0; nulls != nullptr && row < batch.size(); ++row) excluded[row] |= nulls[row] & (failed[row] ^ 1);
  }
  const Selection rows = rows_where(batch.size(), [&](size_t row) { return excluded[row] == 0; });
  const Selection groups = locate(keys_of(side, batch).select(rows), insert);
  Located located;
  for (size_t i = 0; i < rows.size(); ++i) {
    if (groups[i] == kNoRow) continue;
    located.rows.push_back(rows[i]);
    located.groups.push_back(groups[i]);
  }
  located.values = values.select(located.rows);
  located.intervals.assign(located.rows.size(), kEverything);
  for (size_t limit = 0; limit < 2 && !by_value_; ++limit) {
    visit(limits_[limit].storage, [&]<typename T>(T) {
      const T* ends = located.values.column(limit).values<T>();
      set_ends(located.intervals, located.values.column(limit), limit == side,
               [=](size_t i) { return rank_of(ends[i]); });
    });
  }
  return located;
}

// Also completes the intervals, if their ends name buckets.
Selection RangeIndex::make_buckets(size_t side, Located& located) {
  Batch keys = by_value_ ? located.values : Batch(located.rows.size());
  const auto add_column = [&](auto value_of) {
    auto column = make_column(Storage::kInt64, keys.size());
    for (size_t i = 0; i < keys.size(); ++i) column->set<int64_t>(i, value_of(i));
    keys.add(std::move(column));
  };
  if (!by_value_) {
    add_column([&](size_t i) { return located.intervals[i].low; });
    add_column([&](size_t i) { return located.intervals[i].high; });
  }
  add_column([&](size_t i) { return int64_t{located.groups[i]} * 2 + static_cast<int64_t>(side); });
  Selection buckets = buckets_.find_or_insert(keys);
  homes_.resize(buckets_.id_limit());
  for (size_t limit = 0; limit < 2 && by_value_; ++limit) {
    set_ends(located.intervals, keys.column(limit), limit == side,
             [&](size_t i) { return int64_t{buckets[i]} * 2 + static_cast<int64_t>(limit); });
  }
  return buckets;
}

Selection RangeIndex::place(size_t side, const Batch& batch) {
  Located located = locate_rows(side, batch, true);
  const Selection buckets = make_buckets(side, located);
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
    Located located = locate_rows(side, batch, false);
    // Rows that are not kept have buckets just while they are compared.
    const Selection borrowed = by_value_ ? make_buckets(side, located) : Selection();
    for (size_t i = 0; i < located.rows.size(); ++i) search(located.rows[i], located.groups[i], located.intervals[i]);
    for (const RowId bucket : borrowed) {
      if (homes_[bucket].group == kNoRow && buckets_.contains(bucket)) buckets_.erase(bucket);
    }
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
