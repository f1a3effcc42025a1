#pragma once

#include "engine/data/archive.hpp"
#include "engine/expression/fields.hpp"
#include "engine/host.hpp"
#include "engine/state/row_bag.hpp"

namespace dsms::engine {

// The rows on which an operator failed in the open instant. A row that comes and goes within it was never part of a
// result, and one that only goes was reported when it came, so neither is reported.
class RejectLog {
 public:
  explicit RejectLog(Fields fields);

  // A row may have several failures, and the first one counts.
  void add(const Batch& batch, const Failures& failures);
  void report(Host& host, Time instant);
  void persist(Archive& archive) { archive(rows_, entries_, others_); }

 private:
  struct Entry {
    Failure failure;
    Weight count = 0;

    void add(const Failure& cause, Weight weight);
    void persist(Archive& archive) { archive(failure.sqlstate, failure.message, count); }
  };

  Fields fields_;
  RowTable rows_;
  std::vector<Entry> entries_;  // one for each of rows_
  Entry others_;
};

}  // namespace dsms::engine
