#include "runtime/queries/audience.hpp"

#include "runtime/queries/query.hpp"
#include "runtime/settings.hpp"

namespace dsms::runtime {

namespace {

// Fewer filters, each by itself, cost less than a look-up and a copy.
constexpr size_t kFewestRouted = 8;
constexpr size_t kMostGatheredRows = size_t{1} << 19;

}  // namespace

Audience::Audience(Oid stream, const std::vector<Query*>& readers) : stream_(stream) {
  for (const Query* reader : readers) {
    has_all_plans_ &= reader->execution() != nullptr;
    if (!has_all_plans_) break;
    for (const Chunk::Attribute& column : reader->execution()->columns_of(stream)) columns_.insert(column.number);
  }
  std::vector<std::vector<Route>> choices(readers.size());
  for (size_t i = 0; i < readers.size() && shares_filters(); ++i) {
    const Execution* execution = readers[i]->execution();
    if (execution != nullptr) choices[i] = routes_of(execution->plan(), stream, execution->columns_of(stream));
  }
  // The best column is the one that queries test against the most values.
  std::map<int, engine::RowTable> values;
  for (const std::vector<Route>& routes : choices) {
    for (const Route& route : routes) {
      engine::Batch first(1);
      first.add(route.values.front());
      values.try_emplace(route.column.number, engine::Types{route.type}, engine::Sameness::kSql)
          .first->second.find_or_insert(first);
    }
  }
  const auto variety = [&](const Route& route) { return values.at(route.column.number).size(); };
  for (size_t i = 0; i < readers.size(); ++i) {
    const auto best = std::ranges::max_element(choices[i], {}, variety);
    if (best == choices[i].end() || variety(*best) < kFewestRouted) {
      direct_.push_back(readers[i]);
      continue;
    }
    auto routed = routed_.find(best->column.number);
    if (routed == routed_.end()) routed = routed_.emplace(best->column.number, Routed{Router(stream, *best), {}}).first;
    routed->second.router.subscribe(*readers[i], *best, readers[i]->execution()->columns_of(stream));
    routed->second.queries.push_back(readers[i]);
  }
}

void Audience::send_rows(const Event& rows, const Router::Sender& send) {
  for (Query* query : direct_) send(*query, rows);
  for (auto& [column, routed] : routed_) {
    if (routed.router.add_rows(rows)) continue;
    routed.router.flush(send);
    for (Query* query : routed.queries) send(*query, rows);
  }
}

void Audience::send_clock(const Event& clock, engine::Time previous, const Router::Sender& send) {
  const auto send_to = [&](const std::vector<Query*>& queries) {
    for (Query* query : queries) {
      if (engine::round_down(clock.time, query->entry().tick) > previous) send(*query, clock);
    }
  };
  send_to(direct_);
  for (auto& [column, routed] : routed_) {
    if (!routed.router.add_clock(clock.time)) send_to(routed.queries);
  }
}

void Audience::flush(bool all, const Router::Sender& send) {
  for (auto& [column, routed] : routed_) {
    if (all || routed.router.gathered_rows() >= kMostGatheredRows) routed.router.flush(send);
  }
}

void Audience::describe(std::map<Oid, std::vector<SharedFilter>>& by_query) const {
  for (const auto& [column, routed] : routed_) {
    for (const Query* query : routed.queries)
      by_query[query->entry().output].push_back({stream_, column, routed.queries.size()});
  }
}

}  // namespace dsms::runtime
