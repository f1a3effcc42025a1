#include "runtime/sequencer/mergers.hpp"

namespace dsms::runtime {

Merger& Mergers::merger_of(Oid query) {
  const auto send = [this, query](const Event& event) {
    Query* reader = scheduler_.find(query);
    if (reader == nullptr) return;
    scheduler_.next_sequence();
    scheduler_.send(*reader, event);
  };
  return mergers_.try_emplace(query, query, send).first->second;
}

void Mergers::take(Oid query, const Chunk& news, engine::Time now) {
  for (size_t row = 0; row < news.rows.size(); ++row)
    merger_of(query).take(deserialise<NodeNews>(news.rows.column(0).values<engine::Bytes>()[row]), now);
}

Merger* Mergers::find(Oid query) {
  const auto found = mergers_.find(query);
  return found == mergers_.end() ? nullptr : &found->second;
}

bool Mergers::is_congested(Oid query) const {
  const Query* reader = contains(query) ? scheduler_.find(query) : nullptr;
  return reader != nullptr && scheduler_.is_behind(*reader);
}

void Mergers::keep_only(const std::function<bool(Oid query)>& exists) {
  std::erase_if(mergers_, [&](const auto& merger) { return !exists(merger.first); });
}

void Mergers::tick(engine::Time now) {
  for (auto& [query, merger] : mergers_) merger.tick(now);
}

engine::Time Mergers::next_tick() const {
  engine::Time next = engine::kNever;
  for (const auto& [query, merger] : mergers_) next = std::min(next, merger.next_tick());
  return next;
}

void Mergers::forgive(engine::Time now) {
  for (auto& [query, merger] : mergers_) merger.forgive(now);
}

void Mergers::add_to(Status& status) const {
  for (QueryStatus& query : status.queries) {
    const auto merger = mergers_.find(query.output);
    if (merger == mergers_.end()) continue;
    query.waiting_for_node = merger->second.waiting_for();
    query.memory_bytes += merger->second.memory_bytes();
    merger->second.add_traffic(status.bytes_by_node);
  }
}

void Mergers::persist(engine::Archive& archive) {
  std::vector<Oid> queries;
  queries.reserve(mergers_.size());
  for (const auto& [query, merger] : mergers_) queries.push_back(query);
  archive(queries);
  for (const Oid query : queries) archive(merger_of(query));
}

}  // namespace dsms::runtime
