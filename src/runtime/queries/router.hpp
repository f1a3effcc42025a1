// Many queries on a stream often differ only in the value that one column must have. A router looks each row's value
// up once, and gives each query just its own rows, so a row costs the same however many such queries there are.
#pragma once

#include <map>

#include "engine/state/row_table.hpp"
#include "plan/plan.hpp"
#include "runtime/input/event.hpp"

namespace dsms::runtime {

class Query;

// A plan reads only the rows of a stream in which this column has one of these values.
struct Route {
  Chunk::Attribute column;
  engine::Type type;
  std::vector<engine::ColumnPtr> values;  // of one row each
};

std::vector<Route> routes_of(const plan::Plan& plan, Oid stream, const std::vector<Chunk::Attribute>& columns);

class Router {
 public:
  using Sender = std::function<void(Query&, const Event&)>;

  Router(Oid stream, const Route& route);

  void subscribe(Query& query, const Route& route, const std::vector<Chunk::Attribute>& columns);

  // Rows gather until `flush`, so that each query gets many at once. Returns false if they lack a column, and so
  // cannot be routed.
  bool add_rows(const Event& event);
  // Returns false if no rows have gathered, so the clock need not wait for them.
  bool add_clock(engine::Time clock);
  size_t gathered_rows() const { return rows_.size(); }
  void flush(const Sender& send);

 private:
  struct Subscriber {
    Query* query;
    size_t group;
  };

  Oid stream_;
  std::vector<Chunk::Attribute> columns_;  // the routed one, the rows' time, and all others that any subscriber reads
  engine::RowTable values_;
  // Queries that ask for the same values are a group, and get the same rows.
  std::map<std::vector<engine::RowId>, size_t> groups_;
  std::vector<std::vector<uint32_t>> groups_of_value_;
  std::vector<Subscriber> subscribers_;

  engine::BatchBuilder rows_;
  std::vector<engine::Selection> rows_of_group_;
  std::optional<Event> gathered_;
};

}  // namespace dsms::runtime
