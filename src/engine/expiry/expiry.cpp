#include "engine/expiry/expiry.hpp"

#include "engine/expiry/monitors.hpp"
#include "engine/expression/evaluator.hpp"
#include "engine/expression/fields.hpp"
#include "engine/state/row_lists.hpp"
#include "engine/state/timers.hpp"

namespace dsms::engine {

// Applies one rule.
class Expiry::Watch {
 public:
  explicit Watch(ExpiryRule rule) : rule_(std::move(rule)) {}
  virtual ~Watch() = default;

  const ExpiryRule& rule() const { return rule_; }
  virtual void observe(size_t /*input*/, const Batch& /*rows*/) {}
  virtual void close_instant(Time /*next*/) {}
  virtual Vector<Bool> are_spent(const Batch& rows) = 0;
  virtual void add(RowIds ids, const Batch& rows) = 0;
  // Each of these is then removed.
  virtual Selection take_spent() = 0;
  virtual void remove(RowId id) = 0;
  virtual uint64_t violations() const { return 0; }
  virtual void persist(Archive& archive) = 0;

 private:
  ExpiryRule rule_;
};

namespace {

// A row is spent once a floor has risen above the row's limit.
class FloorWatch : public Expiry::Watch {
 public:
  FloorWatch(const ExpiryRule& rule, const Fields& fields) : Watch(rule) {
    if (!rule.values.empty()) limit_.emplace(rule.values[0], fields, false);
  }

  Vector<Bool> are_spent(const Batch& rows) override {
    Vector<Bool> spent(rows.size());
    std::ranges::transform(limits(rows), spent.begin(), [floor = floor()](int64_t limit) { return limit < floor; });
    return spent;
  }

  void add(RowIds ids, const Batch& rows) override {
    const Vector<int64_t> due = limits(rows);
    for (size_t row = 0; row < ids.size(); ++row) {
      if (due[row] != INT64_MAX) timers_.set(ids[row], due[row]);
    }
  }

  Selection take_spent() override { return timers_.take_before(floor()); }
  void remove(RowId id) override { timers_.cancel(id); }
  void persist(Archive& archive) override { archive(timers_); }

 protected:
  virtual int64_t floor() const = 0;

  // A row whose limit fails stays, so that its pairs meet the failure.
  virtual Vector<int64_t> limits(const Batch& rows) {
    Failures failures;
    const ColumnPtr values = limit_->evaluate(rows, failures);
    const int64_t of_null = rule().nulls_meet ? INT64_MAX : INT64_MIN;
    Vector<int64_t> all(rows.size());
    for (size_t row = 0; row < all.size(); ++row) all[row] = values->is_null(row) ? of_null : integer_at(*values, row);
    for (const Failure& failure : failures) all[failure.row] = INT64_MAX;
    return all;
  }

 private:
  std::optional<Evaluator> limit_;
  Timers timers_;
};

class ClockWatch final : public FloorWatch {
 public:
  using FloorWatch::FloorWatch;

  void close_instant(Time next) override { floor_ = shifted(next, -rule().slack); }

 private:
  int64_t floor() const override { return floor_; }

  Time floor_ = kBeginning;
};

class OrderWatch final : public FloorWatch {
 public:
  OrderWatch(const ExpiryRule& rule, const Fields& fields) : FloorWatch(rule, fields), monitor_(rule.slack) {}

  void observe(size_t /*input*/, const Batch& rows) override { monitor_.add(rows); }
  uint64_t violations() const override { return monitor_.violations(); }
  void persist(Archive& archive) override {
    FloorWatch::persist(archive);
    archive(monitor_);
  }

 private:
  int64_t floor() const override { return monitor_.floor(); }

  OrderMonitor monitor_;
};

class ReferenceWatch final : public FloorWatch {
 public:
  ReferenceWatch(const ExpiryRule& rule, const Fields& fields)
      : FloorWatch(rule, fields), monitor_(rule.types, rule.slack) {}

  void observe(size_t input, const Batch& rows) override { monitor_.add(input == 1, rows); }
  void close_instant(Time /*next*/) override { monitor_.close_instant(); }
  uint64_t violations() const override { return monitor_.violations(); }
  void persist(Archive& archive) override {
    FloorWatch::persist(archive);
    archive(monitor_);
  }

 private:
  int64_t floor() const override { return monitor_.parents(); }
  Vector<int64_t> limits(const Batch& rows) override {
    Vector<int64_t> all(rows.size(), floor() + rule().slack - 1);
    return all;
  }

  ReferenceMonitor monitor_;
};

// A row is spent once its values are a closed key.
class ClosingWatch final : public Expiry::Watch {
 public:
  ClosingWatch(const ExpiryRule& rule, const Fields& fields)
      : Watch(rule),
        monitor_(rule.types, rule.kind == ExpiryRule::Kind::kKey ? -1 : rule.slack),
        keys_(rule.types, Sameness::kSql) {
    for (const ExprPtr& value : rule.values) columns_.push_back(position_of(fields, value->column));
  }

  void observe(size_t /*input*/, const Batch& rows) override { monitor_.add(rows); }
  Vector<Bool> are_spent(const Batch& rows) override { return monitor_.are_closed(rows.project(columns_)); }

  void add(RowIds ids, const Batch& rows) override {
    const Vector<Bool> closed = are_spent(rows);
    const Selection keys = keys_.find_or_insert(rows.project(columns_));
    lists_.resize(keys_.id_limit());
    homes_.resize(std::max<size_t>(homes_.size(), std::ranges::max(ids) + 1));
    links_.grow(homes_.size());
    for (size_t row = 0; row < ids.size(); ++row) {
      links_.append(lists_[homes_[ids[row]] = keys[row]], ids[row]);
      if (closed[row] != 0) spent_.push_back(ids[row]);
    }
  }

  Selection take_spent() override {
    monitor_.newly_closed().drain([this](const Batch& closed) {
      for (const RowId key : keys_.find(closed)) {
        if (key != kNoRow) links_.collect(lists_[key], spent_);
      }
    });
    return std::exchange(spent_, {});
  }

  void remove(RowId id) override {
    links_.remove(lists_[homes_[id]], id);
    if (lists_[homes_[id]].empty()) keys_.erase(homes_[id]);
  }

  uint64_t violations() const override { return monitor_.violations(); }
  void persist(Archive& archive) override { archive(monitor_, keys_, lists_, links_, homes_); }

 private:
  ClusterMonitor monitor_;
  Positions columns_;
  RowTable keys_;  // of the rows that are watched
  Vector<RowLists::List> lists_;
  RowLists links_;
  Selection homes_;  // each row's key
  Selection spent_;
};

std::unique_ptr<Expiry::Watch> make_watch(const ExpiryRule& rule, const Fields& fields) {
  switch (rule.kind) {
    case ExpiryRule::Kind::kClock: return std::make_unique<ClockWatch>(rule, fields);
    case ExpiryRule::Kind::kOrdered: return std::make_unique<OrderWatch>(rule, fields);
    case ExpiryRule::Kind::kReference: return std::make_unique<ReferenceWatch>(rule, fields);
    default: return std::make_unique<ClosingWatch>(rule, fields);
  }
}

}  // namespace

Expiry::Expiry(const ExpiryRules& rules, const Fields& fields) {
  for (const ExpiryRule& rule : rules) {
    watches_.push_back(make_watch(rule, fields));
    for (size_t input = 0; input < rule.inputs(); ++input) inputs_.emplace_back(watches_.back().get(), input);
  }
}

Expiry::~Expiry() = default;

void Expiry::observe(size_t input, const Batch& rows) {
  const auto [watch, number] = inputs_[input];
  if (const Batch bound = without_nulls(rows, all_positions(rows.width())); !bound.empty())
    watch->observe(number, bound);
}

void Expiry::close_instant(Time next) {
  for (const auto& watch : watches_) watch->close_instant(next);
}

Vector<Bool> Expiry::are_spent(const Batch& rows) {
  Vector<Bool> spent(rows.size());
  for (const auto& watch : watches_)
    std::ranges::transform(spent, watch->are_spent(rows), spent.begin(), std::bit_or<>());
  return spent;
}

void Expiry::watch(RowIds ids, const Batch& rows) {
  Selection fresh_ids;
  Selection fresh_rows;
  for (RowId row = 0; row < ids.size(); ++row) {
    const RowId id = ids[row];
    if (id == kNoRow) continue;
    if (id >= watched_.size()) watched_.resize(id + 1);
    if (std::exchange(watched_[id], 1) != 0) continue;
    fresh_ids.push_back(id);
    fresh_rows.push_back(row);
  }
  if (fresh_ids.empty()) return;
  const Batch fresh = fresh_rows.size() == rows.size() ? rows : rows.select(std::move(fresh_rows));
  for (const auto& watch : watches_) watch->add(fresh_ids, fresh);
}

Selection Expiry::take_spent() {
  Selection spent;
  for (const auto& watch : watches_) {
    for (const RowId id : watch->take_spent()) {
      if (release(id)) spent.push_back(id);
    }
  }
  return spent;
}

bool Expiry::release(RowId id) {
  if (id >= watched_.size() || std::exchange(watched_[id], 0) == 0) return false;
  for (const auto& watch : watches_) watch->remove(id);
  return true;
}

void Expiry::count_violations(OperatorStatistics& statistics) const {
  for (const auto& watch : watches_) {
    if (watch->rule().inputs() > 0) statistics.violations.push_back({watch->rule().constraint, watch->violations()});
  }
}

void Expiry::persist(Archive& archive) {
  archive(watched_);
  for (const auto& watch : watches_) watch->persist(archive);
}

}  // namespace dsms::engine
