// The outbox: a query's results wait here until they can be written to its table.
#pragma once

#include <compare>

#include "engine/expression/expr.hpp"
#include "engine/state/row_bag.hpp"
#include "pg/catalog.hpp"

namespace dsms::runtime {

// A place in a query's output. A run lasts from one reset to the next, and so may go over the same instants again.
struct Mark {
  uint64_t run = 0;
  engine::Time instant = engine::kBeginning;

  auto operator<=>(const Mark&) const = default;
};

// What is in a query's tables. It commits with them, so that work that is done again is not written again.
struct Progress {
  Mark written;
  Mark reported;  // of rejected rows
  int64_t rows_written = 0;
  int64_t rows_rejected = 0;
  // Of a stream's last rows: their instant, and how often the table's instants had gone back by then.
  engine::Time last_instant = engine::kBeginning;
  int64_t rewinds = 0;
};

class Sink {
 public:
  virtual ~Sink() = default;

  // The rows of a closed instant, which is their first column.
  virtual void add(uint64_t run, const engine::Batch& rows) = 0;
  // A new run has had its first evaluation.
  virtual void start_over() {}
  // The query's first instant, if it has one yet, and its clock.
  virtual void advance(engine::Time /*first*/, engine::Time /*clock*/, bool /*has_finished*/) {}
  // What a relation holds.
  virtual void scan(const engine::BatchConsumer& /*consumer*/) {}

  virtual bool has_unwritten() const = 0;
  virtual size_t unwritten_bytes() const = 0;
  // Runs in a subtransaction. `confirm` follows if that commits; if not, nothing is lost.
  virtual void write(const pg::QueryEntry& query, Progress& progress) = 0;
  virtual void confirm() = 0;

  virtual void persist(engine::Archive& archive) = 0;
};

std::unique_ptr<Sink> make_stream_sink(const engine::Fields& fields);
std::unique_ptr<Sink> make_relation_sink(const engine::Fields& fields);

}  // namespace dsms::runtime
