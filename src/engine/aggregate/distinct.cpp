// DISTINCT, in front of any accumulator.
#include "engine/aggregate/aggregate.hpp"
#include "engine/data/archive.hpp"
#include "engine/state/row_table.hpp"

namespace dsms::engine {

namespace {

class DistinctAccumulator final : public Accumulator {
 public:
  DistinctAccumulator(std::unique_ptr<Accumulator> inner, const Type& type, bool retracts)
      : inner_(std::move(inner)), pairs_({integer_type(), type}, Sameness::kSql), retracts_(retracts) {}

  void grow(size_t limit) override {
    inner_->grow(limit);
    if (limit > newest_.size()) newest_.resize(limit, kNoRow);
  }

  void add(RowIds groups, const Column* values, const Weight* weights) override {
    const size_t known = pairs_.size();
    const bool is_unlinked = !retracts_ && entries_.empty();
    Batch pairs = pairs_of(groups, *values);
    // Aggregates pass over NULLs, and FILTER makes many.
    const Bool* nulls = values->nulls();
    const Selection rows = nulls == nullptr
                               ? row_range(0, groups.size())
                               : rows_where(groups.size(), [nulls](size_t row) { return nulls[row] == 0; });
    const Selection ids = pairs_.find_or_insert(rows.size() < groups.size() ? pairs.select(rows) : pairs);
    if (is_unlinked) return add_from(known);
    entries_.resize(pairs_.id_limit());

    Selection changed;
    Selection changed_groups;
    Vector<Weight> changes;
    bool emptied = false;
    for (size_t row = 0; row < ids.size(); ++row) {
      Entry& entry = entries_[ids[row]];
      if (entry.group == kNoRow) link(ids[row], groups[rows[row]]);
      const bool was_present = entry.count > 0;
      entry.count += weights != nullptr ? weights[rows[row]] : 1;
      emptied |= entry.count == 0;
      if (was_present == (entry.count > 0)) continue;
      changed.push_back(ids[row]);
      changed_groups.push_back(groups[rows[row]]);
      changes.push_back(was_present ? -1 : 1);
    }
    // The stored value is passed on, so that 1.0 does not leave as 1.00.
    inner_->add(changed_groups, &pairs_.gather(changed).column(1), changes.data());
    for (size_t row = 0; emptied && row < ids.size(); ++row) {
      if (entries_[ids[row]].count == 0 && pairs_.contains(ids[row])) erase(ids[row]);
    }
  }

  ColumnPtr result(RowIds groups, Failures& failures) override { return inner_->result(groups, failures); }

  void reset(RowIds groups) override {
    inner_->reset(groups);
    if (entries_.empty()) link_all();
    for (const RowId group : groups) {
      while (newest_[group] != kNoRow) erase(newest_[group]);
    }
  }

  void clear() override {
    inner_->clear();
    pairs_.clear();
    entries_.clear();
    newest_.clear();
  }

  void persist(Archive& archive) override { archive(*inner_, pairs_, entries_, newest_); }

 private:
  // The entries of a group form a list, so that it can be emptied without a scan.
  struct Entry {
    Weight count = 0;
    RowId group = kNoRow;
    RowId older = kNoRow;
    RowId newer = kNoRow;
    uint32_t padding = 0;
  };

  static Batch pairs_of(RowIds groups, const Column& values) {
    auto numbers = make_column(Storage::kInt32, groups.size());
    std::ranges::copy(groups, numbers->values<RowId>());
    Batch pairs(groups.size());
    pairs.add(std::move(numbers));
    pairs.add(ColumnPtr(ColumnPtr(), &values));  // borrowed
    return pairs;
  }

  // Where no value leaves, only its first copy counts. New pairs are numbered in order, from `first` on.
  void add_from(RowId first) {
    if (first == pairs_.id_limit()) return;
    const Batch added = pairs_.gather(row_range(first, pairs_.id_limit() - first));
    inner_->add({added.column(0).values<RowId>(), added.size()}, &added.column(1), nullptr);
  }

  void link_all() {
    const Batch all = pairs_.gather(pairs_.ids());
    entries_.resize(all.size());
    for (RowId id = 0; id < all.size(); ++id) {
      link(id, all.column(0).values<RowId>()[id]);
      entries_[id].count = 1;
    }
  }

  void link(RowId id, RowId group) {
    entries_[id] = {.group = group, .older = std::exchange(newest_[group], id)};
    if (entries_[id].older != kNoRow) entries_[entries_[id].older].newer = id;
  }

  void erase(RowId id) {
    const Entry entry = std::exchange(entries_[id], {});
    (entry.newer != kNoRow ? entries_[entry.newer].older : newest_[entry.group]) = entry.older;
    if (entry.older != kNoRow) entries_[entry.older].newer = entry.newer;
    pairs_.erase(id);
  }

  std::unique_ptr<Accumulator> inner_;
  RowTable pairs_;  // of a group and a value
  bool retracts_;
  Vector<Entry> entries_;  // where no value leaves, none until a group is emptied
  Selection newest_;       // for each group
};

}  // namespace

std::unique_ptr<Accumulator> make_accumulator(const AggregateCall& call, bool retracts) {
  std::unique_ptr<Accumulator> accumulator = call.function->make_accumulator(retracts);
  if (!call.distinct) return accumulator;
  return std::make_unique<DistinctAccumulator>(std::move(accumulator), call.argument->type, retracts);
}

}  // namespace dsms::engine
