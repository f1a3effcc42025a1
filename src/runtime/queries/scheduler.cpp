#include "runtime/queries/scheduler.hpp"

#include <algorithm>

#include "engine/share/commons.hpp"
#include "pg/background.hpp"
#include "runtime/crew/crew.hpp"
#include "runtime/queries/memory_budget.hpp"
#include "runtime/queries/turns.hpp"
#include "runtime/settings.hpp"

namespace dsms::runtime {

namespace {
// Sources are emptied between its turns.
constexpr engine::Duration kSheddingTurn = 2 * engine::kMillisecond;
constexpr size_t kNotableGrowth = size_t{1} << 20;
}  // namespace

Query* Scheduler::find(Oid output) const {
  const auto found = by_output_.find(output);
  return found == by_output_.end() ? nullptr : found->second;
}

Query& Scheduler::add(const pg::QueryEntry& entry) {
  Query& query = queries_.try_emplace(entry.id, entry, earlier_progress_[entry.id], *this).first->second;
  earlier_progress_.erase(entry.id);
  link(query);
  return query;
}

void Scheduler::update(Query& query, const pg::QueryEntry& entry) {
  if (entry.inputs == query.entry().inputs) return query.set_options(entry);
  unlink(query);
  query.set_options(entry);
  link(query);
}

void Scheduler::remove(int64_t id) {
  unlink(queries_.at(id));
  queries_.erase(id);
}

void Scheduler::recheck() {
  for (auto& [id, query] : queries_) query.recheck();
}

void Scheduler::link(Query& query) {
  forget_audiences();
  all_readers_.clear();
  by_output_[query.entry().output] = &query;
  for (const Oid input : query.entry().inputs) readers_[input].push_back(&query);
}

void Scheduler::unlink(Query& query) {
  forget_audiences();
  all_readers_.clear();
  by_output_.erase(query.entry().output);
  for (const Oid input : query.entry().inputs) {
    std::erase(readers_[input], &query);
    if (readers_[input].empty()) readers_.erase(input);
  }
}

const std::vector<Query*>& Scheduler::readers_of(Oid source) const {
  static const std::vector<Query*> kNone;
  const auto found = readers_.find(source);
  return found == readers_.end() ? kNone : found->second;
}

const std::vector<Query*>& Scheduler::all_readers_of(Oid source) const {
  const auto [known, is_new] = all_readers_.try_emplace(source);
  std::vector<Query*>& readers = known->second;
  if (!is_new) return readers;
  std::map<int64_t, Query*> found;
  for (std::vector<Oid> sources = {source}; !sources.empty();) {
    const Oid next = sources.back();
    sources.pop_back();
    for (Query* reader : readers_of(next)) {
      if (found.emplace(reader->entry().id, reader).second) sources.push_back(reader->entry().output);
    }
  }
  readers.reserve(found.size());
  for (const auto& [id, reader] : found) readers.push_back(reader);
  return readers;
}

std::vector<Oid> Scheduler::all_under(const Query& query) const {
  std::vector<Oid> all = {query.entry().output};
  for (const Query* member : with_inputs(query))
    all.insert(all.end(), member->entry().inputs.begin(), member->entry().inputs.end());
  return all;
}

std::vector<const Query*> Scheduler::with_inputs(const Query& query) const {
  std::vector<const Query*> found = {&query};
  for (size_t i = 0; i < found.size(); ++i) {
    for (const Oid input : found[i]->entry().inputs) {
      const Query* under = find(input);
      if (under != nullptr && std::ranges::find(found, under) == found.end()) found.push_back(under);
    }
  }
  return found;
}

void Scheduler::send(Query& query, Event event) const {
  event.sequence = sequence_;
  event.sealed_at = now_;
  query.deliver(event);
}

void Scheduler::publish(const Event& event) {
  next_sequence();
  for (Query* reader : readers_of(event.source)) send(*reader, event);
}

void Scheduler::publish_rows(const Event& rows) {
  Audience& audience = audience_of(rows.source);
  ++sequence_;
  audience.send_rows(rows, sender());
}

void Scheduler::publish_clock(Oid stream, engine::Time previous, engine::Time clock) {
  Audience& audience = audience_of(stream);
  ++sequence_;
  audience.send_clock({Event::Kind::kClock, stream, clock}, previous, sender());
}

// Gathered rows come before any event but their own stream's rows and clocks.
uint64_t Scheduler::next_sequence() {
  flush();
  return ++sequence_;
}

Router::Sender Scheduler::sender() const {
  return [this](Query& query, const Event& event) { send(query, event); };
}

Audience& Scheduler::audience_of(Oid stream) {
  return audiences_.try_emplace(stream, stream, readers_of(stream)).first->second;
}

void Scheduler::flush(bool all) {
  for (auto& [stream, audience] : audiences_) audience.flush(all, sender());
}

void Scheduler::forget_audiences() {
  flush();
  audiences_.clear();
}

std::map<Oid, std::vector<SharedFilter>> Scheduler::shared_filters() const {
  std::map<Oid, std::vector<SharedFilter>> by_query;
  for (const auto& [stream, audience] : audiences_) audience.describe(by_query);
  return by_query;
}

void Scheduler::forward(Oid reader, const Event& event) const {
  if (Query* query = find(reader)) query->deliver(event);
}

bool Scheduler::run(const Epoch& epoch, engine::Time deadline) {
  const TurnGiver give_turn = [&](Query& query) {
    const size_t before = query.memory_bytes();
    const bool worked = query.run(epoch, query.sheds() ? kSheddingTurn : kTurn);
    if (query.memory_bytes() > before + kNotableGrowth) enforce_memory_budget(queries_);
    return worked;
  };
  for (;;) {
    if (!run_round(*this, give_turn)) return false;
    if (pg::now() >= deadline) return true;
  }
}

bool Scheduler::can_be_saved() {
  for (auto& [id, query] : queries_) query.await_checkpoint();
  return std::ranges::none_of(queries_, [](const auto& query) { return query.second.is_interrupted(); });
}

void Scheduler::end_steps(const Epoch& epoch, engine::Time deadline) {
  while (!can_be_saved() && pg::now() < deadline) {
    bool worked = false;
    for (auto& [id, query] : queries_) worked |= query.is_interrupted() && query.run(epoch, kTurn);
    if (!worked && !wait_for_results()) return;
  }
}

bool Scheduler::wait_for_results() const {
  if (std::ranges::none_of(queries_, [](const auto& query) { return query.second.awaits_results(); })) return false;
  crew::wait();
  return true;
}

bool Scheduler::wants_checkpoint() const {
  return std::ranges::any_of(queries_, [](const auto& query) { return query.second.wants_checkpoint(); });
}

std::vector<Query*> Scheduler::write() {
  engine::forget_stale_batches();
  enforce_memory_budget(queries_);
  std::vector<Query*> written;
  for (auto& [id, query] : queries_) {
    if (query.write()) written.push_back(&query);
  }
  return written;
}

bool Scheduler::inputs_have_taken(const Query& query, uint64_t sequence) const {
  return std::ranges::all_of(with_inputs(query),
                             [&](const Query* under) { return under == &query || under->has_taken(sequence); });
}

bool Scheduler::settle(uint64_t sequence) {
  const auto all_that_run = [&](const auto& test) {
    return std::ranges::all_of(queries_,
                               [&](const auto& entry) { return test(entry.second) || is_held(entry.second); });
  };
  if (!all_that_run([&](const Query& query) { return query.has_taken(sequence); })) return false;
  for (auto& [id, query] : queries_) query.end_rest();
  return all_that_run([](const Query& query) { return !query.has_unwritten(); });
}

bool Scheduler::is_held(const Query& query) const { return std::ranges::any_of(with_inputs(query), &Query::is_held); }

bool Scheduler::is_behind(const Query& query, bool keeps_pace) const {
  const size_t limit = keeps_pace && query.sheds() ? max_backlog() / 2 : std::min(size_t{8} << 20, max_backlog() / 4);
  return query.backlog_bytes() > limit && !is_held(query);
}

bool Scheduler::is_congested(Oid source, bool keeps_pace) const {
  return std::ranges::any_of(all_readers_of(source),
                             [&](const Query* reader) { return is_behind(*reader, keeps_pace); });
}

size_t Scheduler::rows_per_turn(Oid source, bool keeps_pace) const {
  const bool is_emptied = keeps_pace && std::ranges::any_of(all_readers_of(source), &Query::sheds);
  return is_emptied ? size_t{1} << 19 : size_t{1} << 15;
}

engine::Time Scheduler::sources_due(engine::Time deadline) const {
  const bool sheds = std::ranges::any_of(queries_, [](const auto& query) { return query.second.sheds(); });
  return sheds ? engine::kBeginning : deadline;
}

}  // namespace dsms::runtime
