// What passes between a dataflow and the program that runs it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/data/archive.hpp"
#include "engine/data/time.hpp"
#include "engine/expression/expr.hpp"

namespace dsms::engine {

// A stream, or a relation that changes with time. The first column of each batch is the rows' time, and no row is
// before the clock. A stream's rows have no weights; a relation's are changes.
// Before it begins, a relation may have changes whose time is kBeginning. They take effect at the oldest open instant,
// and do not start time.
class Feed {
 public:
  virtual ~Feed() = default;

  // Time starts here at the latest, even if no row has this time.
  virtual void begin(Time first) = 0;
  virtual void push(const Batch& rows) = 0;
  // No row before `clock` will come.
  virtual void advance(Time clock) = 0;
  // No row will come. Time ends at `last` or at the last row, whichever is later; `last` may be kBeginning.
  virtual void finish(Time last) = 0;
};

// Takes a dataflow's results. Each row's time is its instant. Instants come in order, each whole within one step.
// Every call but `reject` and `poll` comes from `Dataflow::step`.
class Host : public Feed {
 public:
  // `row` is a batch of one row, or of none if it stands for `count` more rows that were not kept.
  virtual void reject(Time instant, const Fields& fields, const Batch& row, const Failure& failure, int64_t count) = 0;
  // RSTREAM left out the unchanged evaluations in [from, to).
  virtual void skip(Time from, Time to) = 0;
  // Called often during long work. It throws to end it.
  virtual void poll() = 0;
};

// For a host that wants only the rows.
class RowsOnlyHost : public Host {
 public:
  void begin(Time /*first*/) override {}
  void advance(Time /*clock*/) override {}
  void finish(Time /*last*/) override {}
  void reject(Time /*instant*/, const Fields& /*fields*/, const Batch& /*row*/, const Failure& /*failure*/,
              int64_t /*count*/) override {}
  void skip(Time /*from*/, Time /*to*/) override {}
  void poll() override {}
};

struct OperatorStatistics {
  uint64_t rows_in = 0;
  uint64_t rows_out = 0;
  uint64_t memory_bytes = 0;
  uint64_t cpu_nanoseconds = 0;
  std::optional<uint64_t> dropped_early;  // rows or groups
  struct Violations {
    int64_t constraint = 0;
    uint64_t rows = 0;
  };
  std::vector<Violations> violations;
  std::string order;  // of its terms or inputs, where it chooses one

  void persist(Archive& archive) {
    archive(rows_in, rows_out, memory_bytes, cpu_nanoseconds, dropped_early, violations, order);
  }
};

}  // namespace dsms::engine
