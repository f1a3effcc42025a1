#include "engine/operator/match_recognize.hpp"

#include <algorithm>

#include "engine/data/tuning.hpp"

namespace dsms::engine {

namespace {

Fields with_lags(Fields fields, const PatternSpec& spec) {
  for (const PatternSpec::Lag& lag : spec.lags) fields.push_back(lag.result);
  return fields;
}

}  // namespace

MatchRecognize::MatchRecognize(Context& context, std::shared_ptr<const PatternSpec> spec, const Fields& input,
                               const Fields& output)
    : Operator(context, spec->stored),
      spec_(std::move(spec)),
      fields_(with_lags(input, *spec_)),
      partition_columns_(positions_of(input, spec_->partition)),
      order_columns_{position_of(input, spec_->time)},
      keeps_partitions_(!spec_->lags.empty() || spec_->numbers_matches),
      drops_unfit_rows_(spec_->lags.empty() && !spec_->tries_every_row() && spec_->automaton.always_waits()),
      keys_(types_of(input, partition_columns_), Sameness::kSql),
      matcher_(*spec_, context.host, [this](const Batch& rows, const Failures& failures) { reject(rows, failures); }) {
  if (spec_->span) order_columns_.push_back(position_of(input, spec_->span->end));
  for (const Field& field : spec_->stored) stored_columns_.push_back(position_of(fields_, field.id));
  for (size_t place = 0; place + 1 < output.size(); ++place) {
    reads_.push_back(position_of(spec_->read_fields, output[place].id));
  }
  for (const PatternSpec::Variable& variable : spec_->variables) {
    if (variable.reads_match) always_unsure_ |= set_of(row_tests_.size());
    row_tests_.emplace_back(variable.row_test, fields_, false);
  }
  for (const PatternSpec::Fold& fold : spec_->folds) always_unsure_ |= fold.variables;
  for (const PatternSpec::Lag& lag : spec_->lags) {
    OverCall call{.kind = OverCall::Kind::kLag};
    call.call.argument = column_expr(lag.source);
    call.rows = lag.rows;
    lags_.push_back(make_frame(call, input));
  }
}

Time MatchRecognize::due_after(const Lifetime& input) const {
  const Duration tick = context().tick;
  return std::max(now(), spec_->within ? round_down(matcher_.next_deadline(), tick) : shifted(input.last, tick));
}

Time MatchRecognize::wake() const { return matcher_.is_idle() ? kNever : due_after(Operator::lifetime()); }

Lifetime MatchRecognize::lifetime() const {
  const Lifetime input = Operator::lifetime();
  return {input.first, std::max({input.last, last_busy_, matcher_.is_idle() ? kBeginning : due_after(input)})};
}

bool MatchRecognize::have_come_in_order() {
  Time latest = kBeginning;
  bool in_order = true;
  arrived_.scan([&](const Batch& rows) {
    const Time* times = rows.column(order_columns_[0]).values<Time>();
    in_order = in_order && times[0] >= latest && std::is_sorted(times, times + rows.size());
    latest = times[rows.size() - 1];
  });
  return in_order;
}

void MatchRecognize::flush() {
  if (arrived_.empty() && matcher_.is_idle()) return;
  last_busy_ = now();
  if (!arrived_.empty() && (spec_->span || !have_come_in_order())) {
    const Batch rows = sorted(arrived_.take(), order_columns_);
    in_batches(rows.size(), [&](size_t first, size_t count) { match(rows.slice(first, count)); });
  }
  arrived_.drain([this](const Batch& rows) { match(rows); });
  matcher_.pass(now() + context().tick);
  if (!spec_->within && now() > Operator::lifetime().last) matcher_.finish();

  Shown shown;
  for (const Matcher::Found& found : matcher_.take_found()) {
    show(found, shown);
    if (shown.steps.size() >= tuning.batch_rows) write(std::exchange(shown, {}));
  }
  write(shown);
  for (const RowId partition : matcher_.tidy()) {
    if (!keeps_partitions_) keys_.erase(partition);
  }
}

// Rows are weeded out in two stages, so that few are hashed and fewer are stored.
void MatchRecognize::match(Batch rows) {
  Selection partitions;
  if (!drops_unfit_rows_) partitions = keys_.find_or_insert(rows.project(partition_columns_));
  for (const auto& lag : lags_) {
    Touched emptied;
    Failures none;
    const Time* times = rows.column(order_columns_[0]).values<Time>();
    rows.add(lag->advance({rows, partitions, keys_.id_limit(), times}, emptied, none));
  }
  const Verdicts verdicts = test(rows);
  Selection left = rows_where(rows.size(), [&](size_t row) { return !drops_unfit_rows_ || verdicts.fits[row] != 0; });
  if (drops_unfit_rows_) partitions = keys_.find_or_insert(rows.project(partition_columns_).select(left));
  matcher_.keep_heeded(verdicts.fits, keys_.id_limit(), left, partitions);
  if (left.empty()) return;

  RowId number = matcher_.trail().add_rows(rows.project(stored_columns_).select(left));
  const Time* times = rows.column(order_columns_[0]).values<Time>();
  const Time* starts = spec_->span ? rows.column(position_of(fields_, spec_->span->start)).values<Time>() : times;
  const std::optional<Duration> within = spec_->within;
  Vector<PatternEvent> events;
  events.reserve(left.size());
  for (const RowId row : left) {
    const Time time = std::max(times[row], now());
    const Time deadline = within ? std::max(time, shifted(std::min(starts[row], time), *within)) : kNever;
    const Variables fits = verdicts.fits[row];
    events.push_back({time, deadline, fits, (fits & always_unsure_) | verdicts.failed[row], number++, kNoRow});
  }
  matcher_.run(std::move(events), partitions);
}

// A failure counts only if some partial match comes to test the row.
MatchRecognize::Verdicts MatchRecognize::test(const Batch& rows) {
  context().host.poll();
  const size_t count = rows.size();
  Verdicts verdicts{Vector<Variables>(count), Vector<Variables>(count)};
  Variables* __restrict fits = verdicts.fits.data();
  for (unsigned variable = 0; variable < row_tests_.size(); ++variable) {
    Failures failures;
    const ColumnPtr column = row_tests_[variable].evaluate(rows, failures);
    const Bool* __restrict passes = column->values<Bool>();
    for (size_t row = 0; row < count; ++row) fits[row] |= Variables{passes[row]} << variable;
    for (const Failure& failure : failures) fits[failure.row] |= verdicts.failed[failure.row] |= set_of(variable);
  }
  return verdicts;
}

void MatchRecognize::show(const Matcher::Found& found, Shown& shown) {
  const Trail& trail = matcher_.trail();
  const bool is_empty = trail.word(found.step, kLabelWord) == 0;
  if (spec_->rows == PatternSpec::Rows::kOne || is_empty) {
    if (spec_->rows != PatternSpec::Rows::kAllButEmpty) shown.steps.push_back(found.step);
  } else {
    for (StepId step = found.step; step != 0; step = trail.word(step, kParentWord)) {
      if (!trail.has(step, Trail::kExcluded)) shown.steps.push_back(step);
    }
    std::reverse(shown.steps.begin() + std::ssize(shown.numbers), shown.steps.end());
  }
  shown.last_steps.resize(shown.steps.size(), found.step);
  shown.partitions.resize(shown.steps.size(), found.partition);
  shown.numbers.resize(shown.steps.size(), found.number);
}

void MatchRecognize::write(const Shown& shown) {
  if (shown.steps.empty()) return;
  const Batch keys = spec_->rows == PatternSpec::Rows::kOne ? keys_.gather(shown.partitions) : Batch();
  Batch rows(shown.steps.size());
  Failures failures;
  for (const size_t number : reads_) rows.add(read(spec_->reads[number], shown, keys, failures));
  rows.add(instant_column(rows.size()));
  emit(failures.empty() ? rows : without_failed(matcher_.reader().rows_of(shown.steps), rows, failures));
}

ColumnPtr MatchRecognize::read(const PatternSpec::Read& read, const Shown& shown, const Batch& keys,
                               Failures& failures) {
  if (read.kind == PatternSpec::Read::Kind::kKey) return keys.shared_column(read.source);
  if (read.kind != PatternSpec::Read::Kind::kMatchNumber) {
    return matcher_.reader().read(read, read.is_final ? shown.last_steps : shown.steps, failures);
  }
  auto numbers = make_column(Storage::kInt64, shown.numbers.size());
  std::ranges::copy(shown.numbers, numbers->values<int64_t>());
  return numbers;
}

void MatchRecognize::persist(Archive& archive) {
  archive(arrived_, keys_, matcher_, last_busy_);
  for (const auto& lag : lags_) lag->persist(archive);
}

}  // namespace dsms::engine
