#pragma once

#include <set>

#include "runtime/queries/router.hpp"
#include "runtime/shared/status.hpp"

namespace dsms::runtime {

// The queries that read a stream: through a router, where enough of them test the same column, or else directly.
class Audience {
 public:
  Audience(Oid stream, const std::vector<Query*>& readers);

  // Whether a query reads that column, or may do so since it has no plan yet.
  bool reads(int column) const { return !has_all_plans_ || columns_.contains(column); }

  void send_rows(const Event& rows, const Router::Sender& send);
  // Only to the queries for which it closes an instant.
  void send_clock(const Event& clock, engine::Time previous, const Router::Sender& send);
  // With `all`, also for routers that have room for more.
  void flush(bool all, const Router::Sender& send);

  void describe(std::map<Oid, std::vector<SharedFilter>>& by_query) const;

 private:
  struct Routed {
    Router router;
    std::vector<Query*> queries;
  };

  Oid stream_;
  bool has_all_plans_ = true;
  std::set<int> columns_;
  std::vector<Query*> direct_;
  std::map<int, Routed> routed_;  // by column
};

}  // namespace dsms::runtime
