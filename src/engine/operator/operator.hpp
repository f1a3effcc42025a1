// What all operators share. An instant has three parts: `open`, any number of `push`es, then `flush`.
#pragma once

#include <chrono>

#include "engine/data/archive.hpp"
#include "engine/host.hpp"
#include "engine/operator/reject_log.hpp"

namespace dsms::engine {

enum class Phase : uint8_t { kWaiting, kOpen, kClosing };

// What the operators of one dataflow have in common.
struct Context {
  Context(Host& host, Duration tick) : host(host), tick(tick) {}

  Host& host;
  const Duration tick;
  MemoryAccount memory;
  Time now = kBeginning;  // the oldest open instant
  Phase phase = Phase::kWaiting;

  // Who is charged for the time since `running_since`, and how many times over.
  struct Payer {
    OperatorStatistics* statistics = nullptr;
    uint64_t factor = 0;
  };
  Payer running;
  std::chrono::steady_clock::time_point running_since;
  uint64_t small_calls = 0;
};

// The first and last instants of the streams under an operator. `last` is kNever until they have all finished.
struct Lifetime {
  Time first = kNever;
  Time last = kBeginning;
};

// Charges what is restored. The copies that saving makes are not state, and must not pass the limit.
class PersistCharge {
 public:
  PersistCharge(const Archive& archive, const MemoryAccount& account) {
    if (archive.restoring()) charge_.emplace(account);
  }

 private:
  std::optional<MemoryAccount::Charge> charge_;
};

// The rows that have no failure.
Batch surviving(const Batch& rows, const Failures& failures);

// No operator retracts a row before it has emitted it, so each batch leaves its consumer with a valid relation.
class Operator {
 public:
  // `rejected` has the fields of the rows on which this operator can fail.
  explicit Operator(Context& context, Fields rejected = {});
  virtual ~Operator() = default;

  // Ports are numbered in the order of these calls.
  void add_input(std::unique_ptr<Operator> input);
  // Narrows or reorders the output.
  void project(const Positions& positions);
  // Lists this operator, and then those under it.
  void collect(std::vector<Operator*>& operators);

  // These run the hooks below, charging memory and time to this operator.
  void run_open();
  void run_push(size_t port, const Batch& batch);
  void run_flush();
  void run_persist(Archive& archive);

  // The next instant at which there is work even if no row comes.
  virtual Time wake() const { return kNever; }
  virtual Lifetime lifetime() const;
  // Returns the instant before which the output is sure not to change. An operator may decide here to skip ahead.
  virtual Time look_ahead();

  OperatorStatistics statistics() const;

 protected:
  virtual void open() {}
  virtual void push(size_t port, const Batch& batch) = 0;
  // The inputs have been flushed.
  virtual void flush() {}
  virtual void persist(Archive& /*archive*/) {}
  virtual void annotate(OperatorStatistics& /*statistics*/) const {}

  void emit(const Batch& batch);
  BatchConsumer emitter();
  // Logs the failed rows of `input`, and returns `output`, which has the same rows, without them.
  Batch without_failed(const Batch& input, const Batch& output, const Failures& failures);
  // Logs the failed rows of `input`.
  void reject(const Batch& input, const Failures& failures) { rejects_.add(input, failures); }

  uint64_t rows_out() const { return statistics_.rows_out; }
  Time inputs_look_ahead();
  Context& context() const { return context_; }
  Time now() const { return context_.now; }
  // A column that gives `rows` rows the current instant.
  ColumnPtr instant_column(size_t rows) const { return filled_column(Storage::kInt64, rows, now()); }

 private:
  class Running;

  Context& context_;
  MemoryAccount memory_;
  OperatorStatistics statistics_;
  RejectLog rejects_;
  std::vector<std::unique_ptr<Operator>> inputs_;
  Operator* consumer_ = nullptr;
  size_t port_ = 0;  // of the consumer
  std::optional<Positions> projection_;
};

}  // namespace dsms::engine
