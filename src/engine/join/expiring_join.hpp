// A join that drops the rows that no new row will match.
//   Rule:   that of Join. A spent row is dropped in silence, unless a pair of it may have to be retracted. A side can
//           stand in for its range window, which would otherwise hold the rows that were dropped.
//   Needs:  a side that has rules only gains rows, and they wait for the instant to close. With a window, it has no
//           rows that are emitted for want of a match.
//   State:  that of Join and of Expiry, and when each row leaves its window. A row that is spent by the end of its own
//           instant is matched, and never stored.
#pragma once

#include "engine/data/window_bounds.hpp"
#include "engine/expiry/expiry.hpp"
#include "engine/join/join.hpp"
#include "engine/state/timers.hpp"

namespace dsms::engine {

// The ports after the first two are the inputs of the first side's rules, and then of the second's.
class ExpiringJoin final : public Join {
 public:
  ExpiringJoin(Context& context, const JoinSpec& spec, const std::array<ExpiringSide, 2>& sides);

  Time wake() const override { return std::min(keepers_[0].leaving.earliest(), keepers_[1].leaving.earliest()); }

 private:
  struct Keeper {
    Keeper(const JoinSpec& spec, const ExpiringSide& own, size_t side, Duration tick);
    void persist(Archive& archive);

    Expiry expiry;
    std::optional<WindowBounds> window;
    bool keeps_matched;
    bool one_match_is_all;
    bool stores_all;
    RowBuffer arrivals;
    size_t arrived = 0;
    Selection complete;  // new rows that have the only match that they can have
    Timers leaving;
    Timers lingering;  // rows that are spent, but had matches
    int64_t admitted = 0;
  };

  void open() override;
  void push(size_t port, const Batch& batch) override;
  void flush() override;
  void persist(Archive& archive) override;
  void annotate(OperatorStatistics& statistics) const override;

  void admit(size_t side, const Batch& batch);
  void pass_or_admit(size_t side, const Batch& batch);
  void drop_spent(size_t side);
  void forget(size_t side, RowIds ids);
  void release(size_t side, RowId id);

  std::array<Keeper, 2> keepers_;
  uint64_t dropped_ = 0;
};

}  // namespace dsms::engine
