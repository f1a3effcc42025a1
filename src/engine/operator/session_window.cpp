#include "engine/operator/session_window.hpp"

#include <algorithm>

#include "engine/data/tuning.hpp"

namespace dsms::engine {

SessionWindow::SessionWindow(Context& context, const WindowSpec& spec, const Fields& fields, Positions partition,
                             Times times)
    : Operator(context),
      gap_(spec.session_gap.value_or(context.tick)),
      longest_(spec.session_max),
      partition_columns_(std::move(partition)),
      times_(times),
      rows_(types_of(fields)),
      keys_(types_of(fields, partition_columns_), Sameness::kSql) {}

Time SessionWindow::end_of(RowId session) const {
  if (session == kNoRow) return kNever;
  return std::min(sessions_[session].last + gap_, longest_ ? sessions_[session].first + *longest_ : kNever);
}

RowId SessionWindow::next_to_end() const {
  return end_of(first_queue_.first) < end_of(last_queue_.first) ? first_queue_.first : last_queue_.first;
}

Time SessionWindow::wake() const { return std::min(shown_until_, round_down(end_of(next_to_end()), context().tick)); }

Lifetime SessionWindow::lifetime() const {
  const Lifetime input = Operator::lifetime();
  return {input.first, std::max(input.last, round_down(latest_end_, context().tick))};
}

void SessionWindow::open() {
  shown_.drain([this](const Batch& rows) { emit(rows.negated()); });
  shown_until_ = kNever;
}

void SessionWindow::flush() {
  Selection closed;
  if (!arrived_.empty()) {
    const Batch rows = sorted(arrived_.take(), {times_.first});
    in_batches(rows.size(), [&](size_t first, size_t count) { insert(rows.slice(first, count), closed); });
  }
  const Time next_instant = now() + context().tick;
  for (RowId session = next_to_end(); end_of(session) < next_instant; session = next_to_end()) {
    close(session, closed);
    keys_.erase(session);
  }
  in_batches(closed, [&](RowIds ids) {
    const Batch rows = rows_.gather(ids);
    shown_.share(rows);
    shown_until_ = next_instant;
    emit(rows);
  });
  for (const RowId row : closed) rows_.erase(row);
}

void SessionWindow::insert(const Batch& batch, Selection& closed) {
  context().host.poll();
  const Selection keys = keys_.find_or_insert(batch.project(partition_columns_));
  const Selection rows = rows_.insert(batch);
  in_session_.grow(rows_.id_limit());
  sessions_.resize(keys_.id_limit());
  by_first_.grow(keys_.id_limit());
  by_last_.grow(keys_.id_limit());
  const Time* firsts = batch.column(times_.first).values<Time>();
  const Time* lasts = batch.column(times_.last).values<Time>();
  for (size_t i = 0; i < rows.size(); ++i) {
    Session& session = sessions_[keys[i]];
    const Time first = std::max(firsts[i], now());
    if (!session.rows.empty() && first >= end_of(keys[i])) close(keys[i], closed);
    if (session.rows.empty()) {
      session.first = first;
      by_first_.append(first_queue_, keys[i]);
    } else {
      by_last_.remove(last_queue_, keys[i]);
    }
    by_last_.append(last_queue_, keys[i]);
    in_session_.append(session.rows, rows[i]);
    session.last = std::max({session.last, first, lasts[i]});
    latest_end_ = std::max(latest_end_, end_of(keys[i]));
  }
}

void SessionWindow::close(RowId session, Selection& closed) {
  in_session_.collect(std::exchange(sessions_[session], {}).rows, closed);
  by_first_.remove(first_queue_, session);
  by_last_.remove(last_queue_, session);
}

void SessionWindow::persist(Archive& archive) {
  archive(arrived_, rows_, in_session_, keys_, sessions_, by_first_, by_last_, first_queue_, last_queue_, latest_end_,
          shown_, shown_until_);
}

}  // namespace dsms::engine
