#include "engine/operator/rollup.hpp"

#include <algorithm>

#include "engine/data/tuning.hpp"

namespace dsms::engine {

namespace {

constexpr const char* kBrokenPromise = "23514";
constexpr const char* kTimeOutOfRange = "22008";

// What tells a reading's owner which it was.
Fields telling_fields(const RollupSpec& spec, const Fields& input) {
  std::set<ColumnId> ids(spec.members.begin(), spec.members.end());
  ids.insert(spec.time);
  for (const AggregateCall& call : spec.calls) {
    if (call.argument) ids.insert(call.argument->column);
  }
  for (const RollupSpec::Key& key : spec.keys) {
    if (key.value) ids.merge(columns_of(key.value));
  }
  Fields fields = input;
  std::erase_if(fields, [&](const Field& field) { return !ids.contains(field.id); });
  return fields;
}

std::optional<AggregateFunction::Split> halves_of(const AggregateCall& call) {
  return call.distinct ? std::nullopt : call.function->split();
}

std::vector<AggregateCall> totals_of(std::vector<AggregateCall> calls) {
  for (AggregateCall& call : calls) {
    if (const auto halves = halves_of(call)) call.function = halves->combine;
  }
  return calls;
}

size_t hierarchies_looked_up(const RollupSpec& spec) {
  return std::ranges::count_if(spec.ancestors, [](const Fields& fields) { return !fields.empty(); });
}

Types leaf_types(const RollupSpec& spec, const Fields& input) {
  Types types = types_of(input, positions_of(input, spec.leaf));
  types.push_back(timestamp_type());
  types.resize(types.size() + hierarchies_looked_up(spec), bigint_type());
  return types;
}

Selection elements_at(RowIds ids, RowIds places) {
  Selection picked(places.size());
  std::ranges::transform(places, picked.begin(), [&](RowId place) { return ids[place]; });
  return picked;
}

}  // namespace

Rollup::Rollup(Context& context, std::shared_ptr<const RollupSpec> spec, const std::vector<Fields>& inputs,
               const Fields& output)
    : Operator(context, telling_fields(*spec, inputs[0])),
      spec_(std::move(spec)),
      time_(position_of(inputs[0], spec_->time)),
      width_(inputs[0].size()),
      leaf_columns_(positions_of(inputs[0], spec_->leaf)),
      member_columns_(positions_of(inputs[0], spec_->members)),
      leaves_(leaf_types(*spec_, inputs[0]), Sameness::kSql),
      leaf_cells_(spec_->sets.size()),
      cells_(*spec_, {output.begin(), output.end() - 1}, totals_of(spec_->calls), context.tick,
             {inputs.begin() + 1, inputs.end()}),
      failed_cells_({output.begin(), output.end() - 1}) {
  const Fields& input = inputs[0];
  for (size_t added = 0; added <= hierarchies_looked_up(*spec_); ++added) leaf_columns_.push_back(width_ + added);
  Fields described = input;
  for (const Fields& ancestors : spec_->ancestors) described = concatenated(std::move(described), ancestors);
  for (const Field& field : telling_fields(*spec_, input)) shown_columns_.push_back(position_of(input, field.id));
  for (size_t unit = 0; unit < kTimeUnits.size(); ++unit) {
    periods_.emplace_back(static_cast<TimeUnit>(unit), *spec_->calendar);
  }
  for (const RollupSpec::Key& key : spec_->keys) {
    keys_.emplace_back();
    if (key.value) keys_.back().emplace(key.value, described, false);
  }
  for (const RollupSpec::Set& set : spec_->sets) chosen_.emplace_back(set.chosen, described, false);
  for (const AggregateCall& call : spec_->calls) {
    const auto halves = halves_of(call);
    calls_.push_back({halves ? halves->partial->make_accumulator(false) : nullptr, std::nullopt});
    if (call.argument) calls_.back().argument = position_of(input, call.argument->column);
  }
}

Time Rollup::closing_instant(Time end) const {
  return round_down(shifted(end, spec_->lateness.value_or(0) - 1), context().tick);
}

Time Rollup::wake() const {
  const Time end = std::min(cells_.first_end(), leaf_ends_.first_end());
  return std::max(now(), std::min(closing_instant(end), cells_.next_punctuation()));
}

Lifetime Rollup::lifetime() const {
  const Lifetime input = Operator::lifetime();
  return {input.first, std::max(input.last, closing_instant(latest_end_))};
}

// A row that its stream has admitted late counts at the clock's time.
Time Rollup::earliest_time() const { return spec_->lateness || takes_history() ? kBeginning : now(); }

Period Rollup::period_of(const Batch& readings, size_t row, std::optional<TimeUnit> unit) {
  return unit ? periods(*unit).of(std::max(readings.column(time_).values<Time>()[row], earliest_time())) : Period();
}

Batch Rollup::refuse(const Batch& readings, const Failures& failures) {
  return without_failed(readings.project(shown_columns_), readings, failures);
}

// Leaves out those with no usable time or behind their own punctuation. Adds the start of each one's period, and the
// numbers of its paths.
Batch Rollup::admit(const Batch& readings) {
  const Column& given = readings.column(time_);
  const Time* times = given.values<Time>();
  const Time earliest = earliest_time();
  Failures failures;
  auto starts = filled_column(Storage::kInt64, readings.size(), Time{0});
  Periods* const leaf_periods = spec_->leaf_unit ? &periods(*spec_->leaf_unit) : nullptr;
  const Period usable{now() - kLongestDuration, now() + kLongestDuration};
  for (RowId row = 0; row < readings.size(); ++row) {
    const Time time = std::max(times[row], earliest);
    if (given.is_null(row) || time < usable.start || time > usable.end) {
      failures.push_back({row, kTimeOutOfRange, "the reading's time is null, or over 1000 years from the clock"});
    } else if (leaf_periods != nullptr) {
      starts->values<Time>()[row] = leaf_periods->of(time).start;
    }
  }
  for (size_t hierarchy = 0; hierarchy < member_columns_.size(); ++hierarchy) {
    Punctuations& punctuations = cells_.punctuations(hierarchy);
    if (!punctuations.has_any()) continue;
    const Vector<Time> done_before = punctuations.done_before(0, readings.project({member_columns_[hierarchy]}));
    for (RowId row = 0; row < readings.size(); ++row) {
      if (std::max(times[row], earliest) >= done_before[row]) continue;
      failures.push_back({row, kBrokenPromise, "the reading came after a punctuation of its period"});
    }
  }
  Batch dated = readings;
  dated.add(std::move(starts));
  for (size_t hierarchy = 0; hierarchy < member_columns_.size(); ++hierarchy) {
    if (spec_->ancestors[hierarchy].empty()) continue;
    dated.add(cells_.punctuations(hierarchy).path_numbers(readings.project({member_columns_[hierarchy]})));
  }
  return failures.empty() ? dated : refuse(dated, failures);
}

Batch Rollup::with_ancestors(const Batch& firsts) {
  Batch described = firsts.project(all_positions(width_));
  for (size_t hierarchy = 0; hierarchy < member_columns_.size(); ++hierarchy) {
    if (spec_->ancestors[hierarchy].empty()) continue;
    described.add(cells_.punctuations(hierarchy).ancestors(firsts.project({member_columns_[hierarchy]})));
  }
  return described;
}

Batch Rollup::keys_of(const Batch& firsts) {
  Batch keys(firsts.size());
  Failures none;
  for (size_t key = 0; key < keys_.size(); ++key) {
    if (keys_[key]) {
      keys.add(keys_[key]->evaluate(firsts, none));
      continue;
    }
    auto column = make_column(Storage::kInt64, firsts.size());
    for (size_t row = 0; row < firsts.size(); ++row)
      column->set(row, period_of(firsts, row, spec_->keys[key].unit).start);
    keys.add(std::move(column));
  }
  return keys;
}

Rollup::Candidates Rollup::candidates(size_t set, const Batch& firsts, const Batch& keys, Vector<Bool>& is_refused) {
  Failures none;
  const ColumnPtr chosen = chosen_[set].evaluate(firsts, none);
  Candidates found{rows_where(firsts.size(), [&](size_t row) { return chosen->values<Bool>()[row] != 0; }), {}};
  if (found.rows.empty()) return found;
  const Time horizon = spec_->lateness && !takes_history() ? now() - *spec_->lateness : kBeginning;
  Vector<Bool> is_closed;
  for (const RowId row : found.rows) {
    found.ends.push_back(period_of(firsts, row, spec_->sets[set].unit).end);
    is_closed.push_back(static_cast<Bool>(found.ends.back() <= horizon));
  }
  cells_.mark_punctuated(set, keys.select(found.rows), found.ends, is_closed);
  for (size_t place = 0; place < found.rows.size(); ++place) is_refused[found.rows[place]] |= is_closed[place];
  return found;
}

// Gives new leaves their cells, by the first reading of each. Returns which of them have one that is closed.
Vector<Bool> Rollup::attach(const Batch& firsts, RowIds leaves) {
  const Batch keys = keys_of(firsts);
  Vector<Bool> is_refused(leaves.size());
  std::vector<Candidates> sets;
  sets.reserve(chosen_.size());
  for (size_t set = 0; set < chosen_.size(); ++set) sets.push_back(candidates(set, firsts, keys, is_refused));

  for (size_t set = 0; set < sets.size(); ++set) {
    auto& [rows, ends] = sets[set];
    size_t kept = 0;
    for (size_t place = 0; place < rows.size(); ++place) {
      if (is_refused[rows[place]] != 0) continue;
      if (spec_->periodic && ends[place] != kNever) latest_end_ = std::max(latest_end_, ends[place]);
      rows[kept] = rows[place];
      ends[kept++] = ends[place];
    }
    rows.resize(kept);
    const Selection cells = kept == 0 ? Selection() : cells_.find_or_open(set, keys.select(rows), ends);
    leaf_cells_.grow(leaves_.id_limit(), cells_.id_limit());
    for (size_t place = 0; place < kept; ++place) leaf_cells_.link(leaves[rows[place]], set, cells[place]);
  }
  for (size_t set = 0; set < sets.size(); ++set) {
    const Positions& anchors = spec_->sets[set].anchors;
    for (size_t place = 0; place < anchors.size(); ++place) {
      for (const RowId leaf : elements_at(leaves, sets[set].rows)) {
        cells_.anchor(leaf_cells_.parent(leaf, set), place, leaf_cells_.parent(leaf, anchors[place]));
      }
    }
  }
  for (size_t row = 0; row < leaves.size(); ++row) {
    if (is_refused[row] == 0) leaf_ends_.add(leaves[row], period_of(firsts, row, spec_->leaf_unit).end);
  }
  return is_refused;
}

// Also leaves out the readings that are too late for one of their cells.
Selection Rollup::find_leaves(Batch& readings) {
  Selection leaves = leaves_.find_or_insert(readings.project(leaf_columns_));
  is_attached_.resize(leaves_.id_limit());
  Selection firsts;
  for (RowId row = 0; row < leaves.size(); ++row) {
    if (is_attached_[leaves[row]] != 0) continue;
    is_attached_[leaves[row]] = 1;
    firsts.push_back(row);
  }
  if (firsts.empty()) return leaves;

  const Selection fresh = elements_at(leaves, firsts);
  const Vector<Bool> is_refused = attach(with_ancestors(readings.select(std::move(firsts))), fresh);
  if (std::ranges::count(is_refused, 0) == std::ssize(fresh)) return leaves;
  for (size_t place = 0; place < fresh.size(); ++place) {
    if (is_refused[place] == 0) continue;
    is_attached_[fresh[place]] = 0;
    leaves_.erase(fresh[place]);
  }
  Failures failures;
  for (RowId row = 0; row < leaves.size(); ++row) {
    if (is_attached_[leaves[row]] == 0) {
      failures.push_back({row, kBrokenPromise, "the reading came after its period had closed"});
    }
  }
  readings = refuse(readings, failures);
  std::erase_if(leaves, [&](RowId leaf) { return is_attached_[leaf] == 0; });
  return leaves;
}

void Rollup::push(size_t port, const Batch& batch) {
  if (port > 0) return cells_.punctuations(port - 1).change(batch);
  has_readings_ = true;
  hierarchies_looked_up(*spec_) > 0 ? waiting_.hold(batch) : add_readings(batch);
}

void Rollup::add_readings(const Batch& batch) {
  Batch readings = admit(batch);
  if (readings.empty()) return;
  const Selection leaves = find_leaves(readings);
  if (leaves.empty()) return;
  for (size_t call = 0; call < calls_.size(); ++call) {
    const auto& [partial, argument] = calls_[call];
    if (!partial) {
      add_to_cells(leaves, call, readings.project(argument ? Positions{*argument} : Positions()));
      continue;
    }
    partial->grow(leaves_.id_limit());
    partial->add(leaves, argument ? &readings.column(*argument) : nullptr, nullptr);
  }
  if (spec_->periodic) return;
  for (const RowId leaf : leaves) touched_.add(leaf);
}

// Row i of `values`, which has one column or none, is for the cells of leaves[i].
void Rollup::add_to_cells(RowIds leaves, size_t call, const Batch& values) {
  Selection cells;
  for (size_t set = 0; set < chosen_.size(); ++set) {
    cells.resize(leaves.size());
    std::ranges::transform(leaves, cells.begin(), [&](RowId leaf) { return leaf_cells_.parent(leaf, set); });
    Batch own = values;
    if (std::ranges::find(cells, kNoRow) != cells.end()) {
      own = values.select(rows_where(cells.size(), [&](size_t row) { return cells[row] != kNoRow; }));
      std::erase(cells, kNoRow);
    }
    if (!cells.empty()) cells_.total(call).add(cells, own.width() > 0 ? &own.column(0) : nullptr, nullptr);
  }
}

// Moves the leaves' partial results into their cells.
void Rollup::fold(RowIds leaves) {
  in_batches(leaves, [&](RowIds part) {
    context().host.poll();
    for (size_t call = 0; call < calls_.size(); ++call) {
      if (!calls_[call].partial) continue;
      Failures none;
      Batch partials(part.size());
      partials.add(calls_[call].partial->result(part, none));
      calls_[call].partial->reset(part);
      add_to_cells(part, call, partials);
    }
  });
}

void Rollup::erase(RowIds leaves) {
  for (const RowId leaf : leaves) {
    leaves_.erase(leaf);
    is_attached_[leaf] = 0;
    leaf_ends_.remove(leaf);
    leaf_cells_.unlink(leaf);
  }
}

void Rollup::flush() {
  waiting_.drain([this](const Batch& rows) {
    context().host.poll();
    add_readings(rows);
  });
  has_started_ = has_readings_;
  const Time horizon = now() + context().tick - spec_->lateness.value_or(0);
  const Selection closing = cells_.closing(now(), horizon);
  leaf_ends_.collect(horizon, gathered_);
  for (const RowId cell : closing) leaf_cells_.collect_children(cell, gathered_);
  const Selection ending = gathered_.take();

  const Selection touched = touched_.take();
  fold(spec_->periodic ? ending : touched);
  for (size_t set = 0; set < chosen_.size(); ++set) {
    for (const RowId leaf : touched) {
      if (const RowId cell = leaf_cells_.parent(leaf, set); cell != kNoRow) gathered_.add(cell);
    }
  }
  const auto give = [&](const Batch& rows, const Failures& failures) {
    failed_cells_.add(rows, failures);
    Batch stamped = rows;
    stamped.add(instant_column(rows.size()));
    emit(surviving(stamped, failures));
  };
  cells_.show(spec_->periodic ? closing : gathered_.take(), give,
              [&](const Batch& rows, const Failures& failures) { failed_cells_.add(rows, failures); });
  failed_cells_.report(context().host, now());
  erase(ending);
  cells_.erase(closing);
}

void Rollup::persist(Archive& archive) {
  archive(waiting_, leaves_, is_attached_, leaf_ends_, leaf_cells_, touched_, cells_, latest_end_, has_readings_,
          has_started_);
  for (const Call& call : calls_) {
    if (call.partial) call.partial->persist(archive);
  }
}

}  // namespace dsms::engine
