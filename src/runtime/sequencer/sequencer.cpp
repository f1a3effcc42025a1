#include "runtime/sequencer/sequencer.hpp"

#include <algorithm>

#include "pg/guard.hpp"
#include "runtime/input/small_transactions.hpp"

namespace dsms::runtime {

namespace {

using engine::kNever;
using engine::Time;
using Kind = Event::Kind;

// dsms.sync() waits for all queries, so one with a long tick would hold every caller up for that long.
constexpr engine::Duration kLongestAwaitedTick = 10 * engine::kSecond;

// How far its stream's clock may move after each record of a transaction. Moving it early makes no row late and no
// table change later, and lets a huge transaction flow through instead of piling up in open instants.
std::vector<Time> clock_limits(std::span<const Record> transaction) {
  std::vector<Time> limits(transaction.size());
  std::map<Oid, Time> earliest_to_come;
  bool table_changes = false;
  for (size_t i = transaction.size(); i-- > 0;) {
    const Record& record = transaction[i];
    table_changes |= record.is_about_table();
    Time& earliest = earliest_to_come.try_emplace(record.relation, kNever).first->second;
    limits[i] = table_changes ? engine::kBeginning : earliest;
    earliest = std::min(earliest, record.earliest);
  }
  return limits;
}

}  // namespace

Stream* Sequencer::find_stream(Oid relation) {
  const auto found = streams_.find(relation);
  return found == streams_.end() ? nullptr : &found->second;
}

void Sequencer::load_catalog(SnapshotData* snapshot) {
  std::set<Oid> current;
  for (const pg::StreamEntry& entry : pg::all_streams()) {
    has_new_rules_ |= streams_.try_emplace(entry.relation, entry, scheduler_).first->second.set_options(entry);
    current.insert(entry.relation);
  }
  std::erase_if(streams_, [&](const auto& stream) {
    if (!current.contains(stream.first)) board::erase_relation(stream.first);
    return !current.contains(stream.first);
  });

  unstarted_.clear();
  for (const pg::QueryEntry& entry : pg::all_queries(snapshot)) {
    unstarted_[entry.id] = entry;
    current.insert(entry.output);
  }
  mergers_.keep_only([&](Oid query) { return current.contains(query); });
  std::vector<int64_t> dropped;
  for (auto& [id, query] : scheduler_.queries()) {
    if (const auto entry = unstarted_.extract(id)) {
      scheduler_.update(query, entry.mapped());
    } else {
      dropped.push_back(id);
    }
  }
  for (const int64_t id : dropped) scheduler_.remove(id);
}

Query& Sequencer::adopt(int64_t id) { return scheduler_.add(unstarted_.extract(id).mapped()); }

void Sequencer::start_queries(std::span<const Record> later) {
  std::set<Oid> announced;
  for (const Record& record : later) {
    if (record.kind == RecordKind::kRegister) announced.insert(record.relation);
  }
  std::vector<int64_t> due;
  for (const auto& [id, entry] : unstarted_) {
    if (!announced.contains(entry.output)) due.push_back(id);
  }
  for (const int64_t id : due) restart_from(adopt(id));
}

void Sequencer::register_query(Oid output, Time since) {
  const std::optional<Time> from = engine::is_finite(since) ? std::optional(since) : std::nullopt;
  const auto entry = std::ranges::find(unstarted_, output, [](const auto& e) { return e.second.output; });
  if (entry != unstarted_.end()) return restart_from(adopt(entry->first), from);
  Query* query = scheduler_.find(output);
  if (query == nullptr) return;
  has_new_rules_ = true;
  if (!can_refill(*query)) query->begin_gap("the query was replaced");
  restart_from(*query, from);
}

bool Sequencer::can_refill(const Query& query) const {
  if (mergers_.contains(query.entry().output)) return false;
  return std::ranges::all_of(query.entry().inputs, [&](Oid input) {
    const auto stream = streams_.find(input);
    return stream != streams_.end() ? stream->second.entry().archive.has_value() : is_table(input);
  });
}

void Sequencer::restart_from(Query& query, std::optional<Time> since) {
  std::vector<Query*> queries = scheduler_.all_readers_of(query.entry().output);
  queries.insert(queries.begin(), &query);
  // A query that has run before gets its windows back, where archives allow.
  if (!since && (!query.is_blank() || query.has_failed()) && can_refill(query)) since = engine::kBeginning;
  for (Query* member : queries) {
    if (member != &query && !since) member->begin_gap("a query that it reads started again");
    member->keep_written();
  }
  query.clear();
  restart(queries, InvalidOid, since);
}

void Sequencer::restart(const std::vector<Query*>& queries, Oid reset_stream, std::optional<Time> since) {
  scheduler_.next_sequence();
  for (Query* query : queries) {
    if (query->has_failed() || query->has_lost_input()) query->clear();
    const bool is_new = query->is_blank();
    scheduler_.send(*query,
                    {Kind::kRestart, reset_stream, static_cast<Time>(query->next_run(reset_stream != InvalidOid))});
    for (const Oid input : query->entry().inputs) {
      if (is_new && is_table(input)) scheduler_.send(*query, {Kind::kTableReload, input});
    }
  }
  scheduler_.next_sequence();
  for (Query* query : queries) {
    for (const Oid input : query->entry().inputs) {
      if (Query* under = scheduler_.find(input)) scheduler_.send(*under, {Kind::kSubscribe, query->entry().output});
    }
  }
  if (since) {
    Event history{Kind::kArchives};
    for (const Oid input : queries.front()->entry().inputs) {
      Stream* stream = find_stream(input);
      if (stream == nullptr) continue;
      history.archives.push_back(stream->history(*since));
      const Time start = stream->history_starts();
      if (start > *since) queries.front()->add_gap({*since, start, "the archive goes no further back", {}});
    }
    scheduler_.send(*queries.front(), history);
  }
  for (Query* query : queries) {
    for (const Oid input : query->entry().inputs) {
      if (const Stream* stream = find_stream(input)) {
        for (const Event& event : stream->greeting(now_)) scheduler_.send(*query, event);
      }
    }
    if (Merger* merger = mergers_.find(query->entry().output)) merger->greet();
  }
}

void Sequencer::reset(Stream& stream) {
  stream.reset(now_);
  stream.tick(now_);
  restart(scheduler_.all_readers_of(stream.entry().relation), stream.entry().relation);
}

void Sequencer::restart_stalled() {
  for (auto& [id, query] : scheduler_.queries()) {
    if (!query.has_lost_input() || query.has_failed() || query.entry().paused) continue;
    if (!can_refill(query)) query.begin_gap("the query started again with empty windows");
    restart_from(query);
  }
}

void Sequencer::remind_queries(bool of_tables) {
  scheduler_.next_sequence();
  for (auto& [id, query] : scheduler_.queries()) {
    for (const Oid input : query.entry().inputs) {
      const Stream* stream = find_stream(input);
      if (stream != nullptr && !stream->state().finished)
        scheduler_.send(query, {Kind::kClock, input, stream->clock()});
      if (of_tables && is_table(input)) scheduler_.send(query, {Kind::kTableReload, input});
    }
  }
}

void Sequencer::move_to(Time time) {
  now_ = std::max(now_, time);
  scheduler_.set_time(now_);
  for (auto& [relation, stream] : streams_) stream.tick(now_);
  mergers_.tick(now_);
}

void Sequencer::apply(Epoch& epoch, size_t count, const std::function<void()>& drain) {
  const auto take = [&](const Record& record, size_t records, Time clock_limit) {
    pg::check_for_interrupts();
    epoch.unapplied = epoch.unapplied.subspan(records);
    apply_record(record, clock_limit);
    const Stream* stream = find_stream(record.relation);
    if (scheduler_.is_congested(record.relation) || mergers_.is_congested(record.relation) ||
        (stream != nullptr && stream->has_much_to_report()))
      drain();
  };
  for (std::span<const Record> rest = epoch.unapplied.first(count); !rest.empty();) {
    if (const Stream* stream = find_stream(rest[0].relation)) {
      if (const auto joined = join_small_transactions(rest, stream->entry(), stream->state(), stream->clock(), now_)) {
        take(joined->record, joined->count, kNever);
        rest = rest.subspan(joined->count);
        continue;
      }
    }
    const auto end = std::ranges::find_if(rest, [&](const Record& r) { return r.transaction != rest[0].transaction; });
    const std::span<const Record> transaction(rest.begin(), end);
    const std::vector<Time> limits = clock_limits(transaction);
    for (size_t i = 0; i < transaction.size(); ++i) take(transaction[i], 1, limits[i]);
    captures_.clear();
    for (const Record& record : transaction) {
      Stream* stream = find_stream(record.relation);
      if (stream == nullptr) continue;
      stream->tick(now_);
      // No writer was there to move the gate when this committed.
      if (transaction.back().kind == RecordKind::kPrepare) set_gate(record.relation, stream->state(), true);
    }
    rest = rest.subspan(transaction.size());
  }
  for (auto& [relation, stream] : streams_) stream.complete_recent_rows();
}

void Sequencer::apply_record(const Record& record, Time clock_limit) {
  if (record.kind == RecordKind::kTableChange && !scheduler_.readers_of(record.relation).empty()) {
    scheduler_.publish({Kind::kTableChange, record.relation, 0, std::make_shared<const Chunk>(record.chunk())});
  } else if (record.kind == RecordKind::kTableReload) {
    scheduler_.publish({Kind::kTableReload, record.relation});
  } else if (record.kind == RecordKind::kRegister) {
    register_query(record.relation, record.latest);
  } else if (record.kind == RecordKind::kNodeNews) {
    mergers_.take(record.relation, record.chunk(), now_);
  } else if (record.kind == RecordKind::kRecheck) {
    scheduler_.recheck();
  } else if (record.kind == RecordKind::kResume) {
    Query* query = scheduler_.find(record.relation);
    if (query != nullptr && query->has_failed() && !query->resume()) restart_from(*query);
  }
  Stream* stream = find_stream(record.relation);
  if (stream == nullptr) return;
  if (record.kind == RecordKind::kCapture) captures_.insert(record.relation);
  if (record.kind == RecordKind::kRows && captures_.contains(record.relation)) {
    stream->add_packets(record.chunk(), true, now_);
  } else if (record.kind == RecordKind::kRows) {
    stream->add_rows(record, now_);
    stream->tick(now_, clock_limit);
  }
  if (record.kind == RecordKind::kAdvance) stream->promise(record.latest, now_);
  if (record.kind == RecordKind::kFinish) stream->finish(now_);
  if (record.kind == RecordKind::kReset) reset(*stream);
}

Time Sequencer::next_wake() const {
  Time wake = mergers_.next_tick();
  for (const auto& [id, query] : scheduler_.queries()) {
    wake = std::min(wake, query.retry_time());
    const Time due = query.next_due();
    if (due == kNever) continue;
    for (const Oid input : scheduler_.all_under(query)) {
      if (const auto stream = streams_.find(input); stream != streams_.end())
        wake = std::min(wake, stream->second.reaches(due));
    }
  }
  return wake;
}

std::optional<Time> Sequencer::leaves_instants(Time time) const {
  std::optional<Time> wake;
  for (const auto& [relation, stream] : streams_) {
    if (!stream.follows_wall_clock()) continue;
    Time end = time;
    for (const Query* reader : scheduler_.all_readers_of(relation)) {
      const engine::Duration tick = reader->entry().tick;
      if (tick <= kLongestAwaitedTick && !scheduler_.is_held(*reader))
        end = std::max(end, engine::round_down(time, tick) + tick);
    }
    if (stream.clock() < end) wake = std::min(wake.value_or(kNever), stream.reaches(end));
  }
  return wake;
}

void Sequencer::persist(engine::Archive& archive) {
  archive(now_, scheduler_, mergers_);
  std::map<Oid, std::string> saved;
  for (const auto& [relation, stream] : streams_) saved[relation] = serialise(stream);
  if (archive.restoring()) saved.clear();
  archive(saved);
  for (const auto& [relation, bytes] : saved) {
    if (Stream* stream = find_stream(relation); stream != nullptr && archive.restoring())
      engine::Archive{bytes}(*stream);
  }
}

}  // namespace dsms::runtime
