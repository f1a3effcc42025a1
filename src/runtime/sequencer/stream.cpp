#include "runtime/sequencer/stream.hpp"

#include <algorithm>

#include "engine/data/tuning.hpp"
#include "pg/background.hpp"
#include "pg/guard.hpp"
#include "runtime/input/gate.hpp"
#include "runtime/queries/scheduler.hpp"

extern "C" {
#include <catalog/pg_type_d.h>
#include <utils/lsyscache.h>
}

namespace dsms::runtime {

namespace {

using engine::kBeginning;
using engine::Time;
using pg::StreamKind;
using Kind = Event::Kind;

// Of the packets that are set aside together, only so many are shown. The rest are counted.
constexpr size_t kPacketsShown = 16;

DSMS_VECTORISED bool is_in_order(const Time* times, size_t count) noexcept {
  Time descents = 0;
  for (size_t row = 1; row < count; ++row) descents |= times[row] < times[row - 1] ? 1 : 0;
  return descents == 0;
}

void add_column(Chunk& chunk, int number, const engine::ColumnPtr& times) {
  chunk.attributes.push_back({number, TIMESTAMPTZOID});
  chunk.rows.add(times);
}

}  // namespace

Stream::Stream(const pg::StreamEntry& entry, Scheduler& scheduler)
    : entry_(entry), scheduler_(scheduler), recent_(entry.relation) {}

// The kernel holds packets back for a while, however little lateness the stream allows.
engine::Duration Stream::live_delay() const { return std::max(entry_.lateness, 100 * engine::kMillisecond); }

bool Stream::set_options(const pg::StreamEntry& entry) {
  const auto rules = [](const pg::StreamEntry& e) {
    return std::tuple(e.lateness, e.on_late, e.idle_timeout, e.max_lead);
  };
  return rules(std::exchange(entry_, entry)) != rules(entry);
}

Time Stream::reaches(Time clock) const {
  if (state_.finished || clock <= clock_ || clock == engine::kNever || read_through_) return engine::kNever;
  if (follows_wall_clock()) return clock + (is_live_ ? live_delay() : 0);
  return state_.reaches(clock, entry_);
}

void Stream::tick(Time now, Time limit) {
  if (state_.finished) return;
  Time clock = now;
  if (is_live_) {
    clock = std::max(state_.promised, std::min(now, read_through_.value_or(now)) - live_delay());
  } else if (entry_.kind != StreamKind::kArrivalTime) {
    clock = state_.at(now, entry_);
  }
  clock = std::min(clock, limit);
  if (clock > clock_) scheduler_.publish_clock(entry_.relation, std::exchange(clock_, clock), clock);
}

// Of a large record only the columns that queries need are read, unless its rows are archived or may be set aside.
void Stream::add_rows(const Record& record, Time now) {
  const bool is_on_time = entry_.kind == StreamKind::kArrivalTime || record.earliest >= clock_;
  const bool needs_all = record.pieces.empty() || entry_.archive || state_.finished || !is_on_time;
  Chunk chunk = record.chunk([&](int column) {
    return needs_all || column == entry_.time_column || scheduler_.is_read(entry_.relation, column);
  });
  ChunkMaker rest;
  if (!needs_all) {
    rest = [&record, read = chunk.attributes] {
      return record.chunk(
          [&](int column) { return std::ranges::find(read, column, &Chunk::Attribute::number) == read.end(); });
    };
  }
  if (entry_.kind == StreamKind::kArrivalTime) {
    tick(now);
    add_column(chunk, entry_.time_column,
               engine::filled_column(engine::Storage::kInt64, chunk.rows.size(), std::max(now, clock_)));
  } else if (!state_.finished) {
    if (in_outage_) end_outages(record.earliest);
    apply_to_clock(state_, entry_, record, now);
  }
  admit(std::move(chunk), engine::kNever, false, true, rest);
}

void Stream::add_packets(Chunk chunk, bool has_all_columns, Time now) {
  admit(std::move(chunk), now, !is_live_, has_all_columns);
  tick(now);
}

Stream::Verdict Stream::judge(Time time, Time clock) const {
  if (state_.finished) return Verdict::kFinished;
  if (time >= clock) return Verdict::kOnTime;
  const bool admitted = entry_.kind == StreamKind::kPackets ? time >= clock - pg::kMostPacketLateness
                                                            : entry_.on_late == pg::OnLate::kAdmit;
  return admitted ? Verdict::kAdmitted : Verdict::kLate;
}

// `now` is kNever for rows that their writer has checked against max_lead.
void Stream::admit(Chunk chunk, Time now, bool moves_clock, bool keep, const ChunkMaker& rest) {
  const size_t count = chunk.rows.size();
  const std::optional<size_t> time_position = chunk.position_of(entry_.time_column);
  if (count == 0 || !time_position) return;
  const engine::ColumnPtr stamps = chunk.rows.shared_column(*time_position);
  const Time* times = stamps->values<Time>();
  const Time horizon = engine::shifted(now, entry_.max_lead);
  const engine::Duration lateness = entry_.lateness;

  // Nearly always all rows are on time, and this loop is all that they cost. In order, the ends speak for all.
  Time greatest = std::max(state_.greatest, kBeginning + lateness);
  bool regular = !state_.finished;
  const size_t step = count > 1 && is_in_order(times, count) ? count - 1 : 1;
  for (size_t row = 0; row < count; row += step) {
    regular &= times[row] >= clock_ && (!moves_clock || times[row] >= greatest - lateness);
    greatest = std::max(greatest, times[row]);
  }
  if (regular && (now == engine::kNever || greatest <= horizon)) {
    if (moves_clock) state_.observe(greatest, now);
    add_column(chunk, plan::kRowTime, stamps);
    return hand_out(chunk, keep, rest);
  }

  auto counted_at = engine::make_column(engine::Storage::kInt64, count);
  std::vector<Verdict> verdicts(count);
  for (size_t row = 0; row < count; ++row) {
    const Time clock = moves_clock ? std::max(clock_, state_.at(now, entry_)) : clock_;
    verdicts[row] = times[row] > horizon ? Verdict::kFuture : judge(times[row], clock);
    counted_at->set(row, std::max(times[row], clock));
    if (moves_clock && verdicts[row] == Verdict::kOnTime) state_.observe(times[row], now);
    counters_.late += verdicts[row] == Verdict::kAdmitted || verdicts[row] == Verdict::kLate ? 1 : 0;
  }
  set_aside(chunk, engine::rows_where(count, [&](size_t row) { return verdicts[row] > Verdict::kAdmitted; }), verdicts);
  add_column(chunk, plan::kRowTime, counted_at);
  hand_out(chunk.select(engine::rows_where(count, [&](size_t row) { return verdicts[row] <= Verdict::kAdmitted; })),
           keep);
}

void Stream::hand_out(const Chunk& chunk, bool keep, const ChunkMaker& rest) {
  if (chunk.rows.empty()) return;
  if (entry_.archive) archive_.add(entry_, chunk, counters_.rows, clock_);
  counters_.rows += static_cast<int64_t>(chunk.rows.size());
  if (keep) recent_.add(chunk, rest);
  const Time latest = is_live_ ? pg::now() : std::max(state_.greatest, clock_);
  const Event::Rows rows_are = entry_.kind == StreamKind::kPackets ? Event::Rows::kPackets : Event::Rows::kOfStream;
  scheduler_.publish_rows({Kind::kRows, entry_.relation, latest, std::make_shared<const Chunk>(chunk), 0, 0, rows_are});
}

void Stream::set_aside(const Chunk& chunk, const engine::Selection& rows, const std::vector<Verdict>& verdicts) {
  counters_.set_aside += static_cast<int64_t>(rows.size());
  // The stream's columns may have changed since the rows were written.
  std::vector<std::string> names;
  std::vector<Oid> types;
  engine::Positions positions;
  for (size_t i = 0; i < chunk.attributes.size(); ++i) {
    const auto [number, type] = chunk.attributes[i];
    if (pg::call(get_atttype, entry_.relation, number) != type) continue;
    names.emplace_back(pg::call(get_attname, entry_.relation, number, false));
    types.push_back(type);
    positions.push_back(i);
  }
  const engine::Batch shown = chunk.rows.project(positions);
  const std::span<const Time> times = chunk.times(entry_.time_column);
  for (size_t i = 0; i < rows.size(); ++i) {
    const Verdict verdict = verdicts[rows[i]];
    RejectedRow& rejected = rejected_.emplace_back();
    rejected.time = times[rows[i]];
    rejected.sqlstate = verdict == Verdict::kFinished ? "55000" : "23514";
    rejected.error = verdict == Verdict::kFinished ? "the stream was finished"
                     : verdict == Verdict::kLate   ? "the row was late"
                                                   : "the row's time was too far in the future";
    if (entry_.kind == StreamKind::kPackets && i == kPacketsShown) {
      rejected.count = static_cast<int64_t>(rows.size() - i);
      break;
    }
    try {
      pg::in_subtransaction([&] { rejected.json = row_as_json(shown, rows[i], names, types); });
    } catch (const pg::Error& error) {
      rejected.error += fmt::format(", and cannot be shown: {}", error.what());
    }
    rejected_bytes_ += sizeof rejected + rejected.json.size();
  }
}

void Stream::promise(Time time, Time now) {
  state_.promised = std::max(state_.promised, time);
  tick(now, time);
}

void Stream::finish(Time now) {
  if (state_.finished) return;
  tick(now);
  if (is_live_) clock_ = std::max(clock_, now);
  end_outages(now);
  state_.finished = true;
  scheduler_.publish({Kind::kFinish, entry_.relation, last_time()});
}

void Stream::reset(Time now) {
  end_outages(now);
  state_ = {};
  clock_ = kBeginning;
  is_live_ = false;
  first_row_ = counters_.rows;
  recent_.clear();
}

void Stream::go_live(Time now) {
  if (!std::exchange(is_live_, true)) scheduler_.publish({Kind::kBegin, entry_.relation, now});
}

void Stream::begin_outage(Time from) {
  const bool by_wall_clock = entry_.kind == StreamKind::kArrivalTime;
  const char* reason = is_live_ ? kNoCapture : "a crash lost the rows of a stream that is not durable";
  record_gap(entry_.relation, {from, by_wall_clock ? pg::now() : engine::kNever, reason, {}});
  in_outage_ = !is_live_ && !by_wall_clock;
  counters_.rows = std::max(counters_.rows, archive_end(entry_.relation));
}

void Stream::end_outages(Time time) {
  if (std::exchange(in_outage_, false) || is_live_) end_gaps(entry_.relation, time);
}

std::vector<Event> Stream::greeting(Time now) const {
  if (state_.finished) return {{Kind::kFinish, entry_.relation, last_time()}};
  std::vector<Event> events;
  if (follows_wall_clock()) events.push_back({Kind::kBegin, entry_.relation, now});
  if (clock_ != kBeginning) events.push_back({Kind::kClock, entry_.relation, clock_});
  return events;
}

ArchiveCursor Stream::history(Time since) {
  archive_.flush(entry_);
  return {entry_.relation, first_row_, counters_.rows, since};
}

Time Stream::history_starts() {
  ArchiveCursor cursor = history(kBeginning);
  const std::optional<ArchiveCursor::Piece> first = cursor.next();
  if (!first) return counters_.rows > first_row_ ? clock_ : kBeginning;
  return cursor.next_row - static_cast<int64_t>(first->chunk.rows.size()) > first_row_ ? first->clock : kBeginning;
}

void Stream::report(bool is_redone) {
  archive_.flush(entry_);
  archive_.drop_old(entry_, clock_);
  if (!is_redone) record_rejected(entry_.relation, rejected_, entry_.kind == StreamKind::kPackets);
  rejected_.clear();
  rejected_bytes_ = 0;
}

StreamStatus Stream::publish() {
  recent_.publish();
  return {entry_.relation, clock_, state_.finished, counters_};
}

// With the options, so that rows which come again are judged as they were at first.
void Stream::persist(engine::Archive& archive) {
  archive(entry_.lateness, entry_.on_late, entry_.idle_timeout, entry_.max_lead);
  archive(state_, clock_, is_live_, in_outage_, counters_, first_row_);
}

}  // namespace dsms::runtime
