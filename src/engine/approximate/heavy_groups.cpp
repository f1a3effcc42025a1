#include "engine/approximate/heavy_groups.hpp"

#include "engine/data/tuning.hpp"

namespace dsms::engine {

HeavyGroups::HeavyGroups(Context& context, const AggregationSpec& spec, const WindowSpec& window,
                         std::shared_ptr<Throttle> throttle)
    : Operator(context, spec.output),
      bounds_(window, context.tick),
      throttle_(std::move(throttle)),
      key_columns_(spec.keys),
      keys_(types_of(spec.input, spec.keys), Sameness::kSql),
      shown_(types_of(spec.output)) {
  for (const AggregateCall& call : spec.calls) {
    const AggregateFunction::Split halves = call.function->split().value();
    calls_.push_back({halves.partial->make_accumulator(false), halves.combine->make_accumulator(spec.retracts), {}});
    if (call.argument) calls_.back().argument = position_of(spec.input, call.argument->column);
  }
}

Time HeavyGroups::wake() const {
  const Time evaluation = changed_.empty() && outdated_.empty() ? kNever : bounds_.enters(now());
  return std::min({evaluation, pane_end_, panes_.empty() ? kNever : panes_.front().leaves});
}

void HeavyGroups::open() {
  for (; !panes_.empty() && panes_.front().leaves <= now(); panes_.pop_front()) {
    const Pane& pane = panes_.front();
    combine(pane, pane.partials.negated());
    for (size_t i = 0; i < pane.groups.size(); ++i) groups_[pane.groups[i]].rows -= pane.rows[i];
    partial_rows_ -= pane.groups.size();
  }
  while (!drops_.empty() && drops_.front().leaves <= now()) drops_.pop_front();
}

void HeavyGroups::push(size_t /*port*/, const Batch& batch) {
  if (pane_end_ == kNever) {
    const Time leaves = bounds_.leaves(now());
    if (leaves <= bounds_.enters(now())) return;
    pane_end_ = bounds_.pane_end(now());
    if (leaves != kNever || open_.first == kBeginning) open_ = {now(), leaves};
  }
  constexpr size_t kRowsBetweenChecks = 512;
  for (size_t first = 0; first < batch.size(); first += kRowsBetweenChecks) {
    const size_t count = std::min(kRowsBetweenChecks, batch.size() - first);
    add(count == batch.size() ? batch : batch.slice(first, count));
    make_room();
  }
}

void HeavyGroups::add(const Batch& batch) {
  const Selection ids = keys_.find_or_insert(batch.project(key_columns_));
  groups_.resize(keys_.id_limit());
  const Group fresh{0, 0, floor_, drops_.empty() ? 0 : floor_ - drops_.front().origin, open_.leaves};
  for (size_t row = 0; row < ids.size(); ++row) {
    Group& group = groups_[ids[row]];
    if (group.missed_until == kBeginning) group = fresh;
    group.rows += batch.weight(row);
    group.open_rows += batch.weight(row);
    in_pane_.add(ids[row]);
  }
  for (const Call& call : calls_) {
    call.pane->grow(keys_.id_limit());
    call.total->grow(keys_.id_limit());
    call.pane->add(ids, call.argument ? &batch.column(*call.argument) : nullptr, batch.weights());
  }
}

void HeavyGroups::make_room() {
  if (!capacity_.is_passed(held(), throttle_->memory_pressure())) return;
  while (held() > capacity_.entries() / 4 * 3) drop_lighter_half();
}

void HeavyGroups::flush() {
  if (now() >= pane_end_) close_pane();
  if (wake() == now()) emit_changes();
}

void HeavyGroups::combine(const Pane& pane, const Batch& partials) {
  if (pane.groups.empty()) return;
  for (size_t i = 0; i < calls_.size(); ++i) calls_[i].total->add(pane.groups, &partials.column(i), partials.weights());
  for (const RowId group : pane.groups) changed_.add(group);
}

void HeavyGroups::close_pane() {
  Pane pane{open_.first, open_.leaves, in_pane_.take()};
  pane.partials = Batch(pane.groups.size());
  Failures none;
  for (const Call& call : calls_) {
    pane.partials.add(call.pane->result(pane.groups, none));
    call.pane->reset(pane.groups);
  }
  for (const RowId group : pane.groups) pane.rows.push_back(std::exchange(groups_[group].open_rows, 0));
  combine(pane, pane.partials);
  pane_end_ = kNever;
  if (pane.leaves == kNever) return;
  partial_rows_ += pane.groups.size();
  panes_.push_back(std::move(pane));
}

void HeavyGroups::emit_changes() {
  capacity_.settle();
  Selection present;
  Selection empty;
  for (const RowId id : changed_.take()) {
    Group& group = groups_[id];
    if (group.shown != kNoRow) outdated_.push_back(static_cast<RowId>(std::exchange(group.shown, kNoRow)));
    (group.rows > 0 ? present : empty).push_back(id);
  }
  forget(empty);
  in_batches(outdated_, [&](RowIds rows) { emit(shown_.gather(rows).negated()); });
  for (const RowId row : std::exchange(outdated_, {})) shown_.erase(row);
  in_batches(present, [&](RowIds groups) { show(groups); });
}

void HeavyGroups::show(RowIds groups) {
  Failures failures;
  Batch rows = keys_.gather(groups);
  for (const Call& call : calls_) rows.add(call.total->result(groups, failures));
  auto missed = make_column(Storage::kInt64, groups.size());
  auto numbers = make_column(Storage::kInt32, groups.size());
  for (size_t row = 0; row < groups.size(); ++row) {
    const Group& group = groups_[groups[row]];
    missed->set<Weight>(row, now() < group.missed_until ? group.missed : 0);
    numbers->set(row, groups[row]);
  }
  rows.add(std::move(missed));
  Batch numbered = rows;
  numbered.add(std::move(numbers));
  numbered = without_failed(rows, numbered, failures);
  const Selection stored = shown_.insert(numbered);
  const auto* kept = numbered.column(rows.width()).values<RowId>();
  for (size_t row = 0; row < stored.size(); ++row) groups_[kept[row]].shown = stored[row];
  emit(numbered.project(all_positions(rows.width())));
}

void HeavyGroups::drop_lighter_half() {
  context().host.poll();
  const Weight origin = drops_.empty() ? floor_ : drops_.front().floor;
  const auto height = [&](RowId id) { return groups_[id].rows + std::max(groups_[id].floor, origin); };
  Selection light = keys_.ids();
  const auto middle = light.begin() + std::ssize(light) / 2;
  std::ranges::nth_element(light, middle, {}, height);
  if (drops_.empty() || drops_.back().leaves != open_.leaves) drops_.push_back({open_.leaves, floor_, origin});
  floor_ = std::max(floor_, height(*middle));
  std::erase_if(light, [&](RowId id) { return height(id) > floor_; });

  Weight lost = 0;
  for (const RowId id : light) lost += groups_[id].rows;
  throttle_->report(Throttle::Loss::kGroupsDropped, (panes_.empty() ? open_ : panes_.front()).first,
                    now() + context().tick, lost);
  forget(light);
  for (Touched* list : {&in_pane_, &changed_}) {
    for (const RowId id : list->take()) {
      if (keys_.contains(id)) list->add(id);
    }
  }
  for (Pane& pane : panes_) {
    const Selection kept = rows_where(pane.groups.size(), [&](size_t i) { return keys_.contains(pane.groups[i]); });
    partial_rows_ -= pane.groups.size() - kept.size();
    Pane rest{pane.first, pane.leaves};
    for (const RowId i : kept) {
      rest.groups.push_back(pane.groups[i]);
      rest.rows.push_back(pane.rows[i]);
    }
    BatchBuilder partials;
    partials.append(pane.partials, kept);
    rest.partials = partials.finish();
    pane = std::move(rest);
  }
}

void HeavyGroups::forget(RowIds groups) {
  for (const RowId id : groups) {
    const Group group = std::exchange(groups_[id], {});
    if (group.shown != kNoRow) outdated_.push_back(static_cast<RowId>(group.shown));
    keys_.erase(id);
  }
  for (const Call& call : calls_) {
    call.pane->reset(groups);
    call.total->reset(groups);
  }
}

void HeavyGroups::persist(Archive& archive) {
  archive(keys_, groups_, in_pane_, changed_, open_, pane_end_, panes_, partial_rows_, shown_, outdated_, capacity_,
          floor_, drops_);
  for (const Call& call : calls_) archive(*call.pane, *call.total);
}

}  // namespace dsms::engine
