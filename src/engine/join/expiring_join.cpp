#include "engine/join/expiring_join.hpp"

#include "engine/data/tuning.hpp"
#include "engine/state/row_bag.hpp"

namespace dsms::engine {

namespace {

bool has_rule(const ExpiringSide& side, ExpiryRule::Kind kind) {
  return std::ranges::count(side.rules, kind, &ExpiryRule::kind) > 0;
}

// A row that breaks a constraint can be the twin of one that is stored, and must then find the same matches as that
// one did, if these are counted.
bool must_keep_matched(const JoinSpec& spec, const ExpiringSide& own, size_t side) {
  const bool is_declared = std::ranges::any_of(own.rules, [](const ExpiryRule& rule) { return rule.inputs() > 0; });
  return !spec.stream_side && (spec.retracts || (is_declared && spec.alone[1 - side] != JoinSpec::Alone::kNone));
}

bool has_one_match_at_most(const JoinSpec& spec, const ExpiringSide& own, size_t side) {
  return !spec.stream_side && !must_keep_matched(spec, own, side) && has_rule(own, ExpiryRule::Kind::kKey);
}

JoinSpec with_tallies(const JoinSpec& spec, const std::array<ExpiringSide, 2>& sides) {
  JoinSpec changed = spec;
  changed.in_order = {};
  for (size_t side = 0; side < 2; ++side) {
    if (sides[side].rules.empty() || spec.alone[side] != JoinSpec::Alone::kNone) continue;
    if (must_keep_matched(spec, sides[side], side) || has_one_match_at_most(spec, sides[side], side))
      changed.alone[side] = JoinSpec::Alone::kCounted;
  }
  return changed;
}

}  // namespace

ExpiringJoin::Keeper::Keeper(const JoinSpec& spec, const ExpiringSide& own, size_t side, Duration tick)
    : expiry(own.rules, spec.fields[side]),
      keeps_matched(must_keep_matched(spec, own, side)),
      one_match_is_all(has_one_match_at_most(spec, own, side)),
      // What cannot be computed again is kept for a row until that is taken out of the index.
      stores_all(keeps_matched || spec.stream_side || (spec.residual && !is_repeatable(spec.residual))) {
  if (own.window) window.emplace(*own.window, tick);
}

void ExpiringJoin::Keeper::persist(Archive& archive) {
  archive(expiry, arrivals, arrived, leaving, lingering, admitted);
}

ExpiringJoin::ExpiringJoin(Context& context, const JoinSpec& spec, const std::array<ExpiringSide, 2>& sides)
    : Join(context, with_tallies(spec, sides)),
      keepers_{Keeper(spec, sides[0], 0, context.tick), Keeper(spec, sides[1], 1, context.tick)} {}

void ExpiringJoin::open() {
  for (size_t side = 0; side < 2; ++side) {
    in_batches(keepers_[side].leaving.take_before(now() + 1), [&](RowIds ids) {
      change(side, sides_[side].rows.gather(ids).negated());
      for (const RowId id : ids) {
        if (!sides_[side].rows.contains(id)) release(side, id);
      }
    });
  }
}

void ExpiringJoin::push(size_t port, const Batch& batch) {
  if (port >= 2) {
    const size_t of_first = keepers_[0].expiry.inputs();
    const bool is_first = port - 2 < of_first;
    keepers_[is_first ? 0 : 1].expiry.observe(port - 2 - (is_first ? 0 : of_first), batch);
  } else if (keepers_[port].expiry.empty()) {
    Join::push(port, batch);
  } else {
    keepers_[port].arrivals.hold(batch);
    keepers_[port].arrived += batch.size();
  }
}

// Only the side that goes last has met all of the instant's rows, and need not store its own.
void ExpiringJoin::flush() {
  const size_t last = keepers_[0].arrived > keepers_[1].arrived ? 0 : 1;
  for (Keeper& keeper : keepers_) {
    keeper.expiry.close_instant(shifted(now(), context().tick));
    keeper.arrived = 0;
  }
  keepers_[1 - last].arrivals.drain([&](const Batch& batch) { admit(1 - last, batch); });
  keepers_[last].arrivals.drain([&](const Batch& batch) { pass_or_admit(last, batch); });
  Join::flush();
  for (size_t side = 0; side < 2; ++side) drop_spent(side);
}

void ExpiringJoin::pass_or_admit(size_t side, const Batch& batch) {
  if (keepers_[side].stores_all) return admit(side, batch);
  const Vector<Bool> spent = keepers_[side].expiry.are_spent(batch);
  Selection passing = rows_where(batch.size(), [&](size_t row) { return spent[row] != 0; });
  dropped_ += passing.size();
  if (passing.size() == batch.size()) return look_up(side, batch);
  if (passing.empty()) return admit(side, batch);
  look_up(side, batch.select(std::move(passing)));
  admit(side, batch.select(rows_where(batch.size(), [&](size_t row) { return spent[row] == 0; })));
}

void ExpiringJoin::admit(size_t side, const Batch& batch) {
  Keeper& keeper = keepers_[side];
  Probe probe{side, batch, index_->place(side, batch)};
  store(probe);
  match(probe);
  tidy(probe);
  keeper.expiry.watch(probe.ids, batch);
  keeper.admitted += std::ssize(batch);
  const Time leaves = keeper.window ? keeper.window->leaves(now()) : kNever;
  for (const RowId id : probe.ids) {
    if (id == kNoRow) continue;
    if (leaves != kNever) keeper.leaving.set(id, leaves);
    if (keeper.one_match_is_all && sides_[side].tallies[id].matches > 0) keeper.complete.push_back(id);
  }
}

// A row that lingers is looked at again when half as many rows have come as are stored, which costs each of those
// little.
void ExpiringJoin::drop_spent(size_t side) {
  Keeper& keeper = keepers_[side];
  Selection spent = keeper.expiry.take_spent();
  for (const RowId id : std::exchange(keeper.complete, {})) {
    if (keeper.expiry.release(id)) spent.push_back(id);
  }
  // A lingering row's twin may have made it spent a second time.
  for (const RowId id : spent) keeper.lingering.cancel(id);
  std::ranges::copy(keeper.lingering.take_before(keeper.admitted), std::back_inserter(spent));
  std::erase_if(spent, [&](RowId id) {
    const bool stays = keeper.keeps_matched && sides_[side].tallies[id].matches > 0;
    if (stays && !keeper.window) keeper.lingering.set(id, keeper.admitted + std::ssize(sides_[side].rows) / 2);
    return stays;
  });
  in_batches(spent, [&](RowIds ids) { forget(side, ids); });
}

// Takes all copies of the rows out of the state, and emits nothing.
void ExpiringJoin::forget(size_t side, RowIds ids) {
  Changes going;
  for (const RowId id : ids) {
    going.add(id, -sides_[side].weights[id]);
    dropped_ += sides_[side].weights[id];
    release(side, id);
  }
  const Batch rows = going.weighted(sides_[side].rows.gather(ids));
  Probe probe{side, rows, index_->place(side, rows)};
  probe.tallies.resize(ids.size());
  store(probe);
  tidy(probe);
}

void ExpiringJoin::release(size_t side, RowId id) {
  keepers_[side].expiry.release(id);
  keepers_[side].leaving.cancel(id);
  keepers_[side].lingering.cancel(id);
}

void ExpiringJoin::annotate(OperatorStatistics& statistics) const {
  statistics.dropped_early = dropped_;
  for (const Keeper& keeper : keepers_) keeper.expiry.count_violations(statistics);
}

void ExpiringJoin::persist(Archive& archive) {
  Join::persist(archive);
  archive(keepers_[0], keepers_[1], dropped_);
}

}  // namespace dsms::engine
