#include "engine/operator/operator.hpp"

#include <algorithm>

namespace dsms::engine {

namespace {

// Reading the clock would cost more than most calls on a few rows and a small state. So after the first of those, only
// a sample is timed, and stands for the rest.
constexpr size_t kFewRows = 64;
constexpr size_t kSmallState = size_t{64} << 10;
constexpr uint64_t kAlwaysTimedCalls = 256;
constexpr uint64_t kCallsPerSample = 32;

}  // namespace

// While in scope, memory and time go to one operator, and not to the one that called it.
class Operator::Running {
 public:
  explicit Running(Operator& op, size_t rows = 0)
      : context_(op.context_),
        charge_(op.memory_),
        caller_(
            hand_over({&op.statistics_, rows < kFewRows && op.memory_.bytes() < kSmallState ? small_factor() : 1})) {}
  Running(Running&&) = delete;
  ~Running() { hand_over(caller_); }

 private:
  uint64_t small_factor() {
    if (context_.running.statistics != nullptr) return context_.running.factor;
    if (++context_.small_calls <= kAlwaysTimedCalls) return 1;
    // Multiples of the golden ratio keep step with no cycle of operators.
    return context_.small_calls * kGoldenRatio <= UINT64_MAX / kCallsPerSample ? kCallsPerSample : 0;
  }

  Context::Payer hand_over(Context::Payer next) {
    const Context::Payer last = std::exchange(context_.running, next);
    if (last.factor == 0 && next.factor == 0) return last;
    const auto time = std::chrono::steady_clock::now();
    const std::chrono::nanoseconds spent = time - std::exchange(context_.running_since, time);
    if (last.factor != 0) last.statistics->cpu_nanoseconds += spent.count() * last.factor;
    return last;
  }

  Context& context_;
  MemoryAccount::Charge charge_;
  Context::Payer caller_;
};

Operator::Operator(Context& context, Fields rejected)
    : context_(context), memory_(&context.memory), rejects_(std::move(rejected)) {}

void Operator::add_input(std::unique_ptr<Operator> input) {
  input->consumer_ = this;
  input->port_ = inputs_.size();
  inputs_.push_back(std::move(input));
}

void Operator::project(const Positions& positions) {
  Positions composed = positions;
  if (projection_) {
    for (size_t& position : composed) position = (*projection_)[position];
  }
  projection_ = std::move(composed);
}

void Operator::collect(std::vector<Operator*>& operators) {
  operators.push_back(this);
  for (const auto& input : inputs_) input->collect(operators);
}

void Operator::run_open() {
  const Running running(*this);
  open();
}

void Operator::run_push(size_t port, const Batch& batch) {
  const Running running(*this, batch.size());
  statistics_.rows_in += batch.size();
  push(port, batch);
}

void Operator::run_flush() {
  const Running running(*this);
  flush();
  rejects_.report(context_.host, now());
}

void Operator::run_persist(Archive& archive) {
  const PersistCharge charge(archive, memory_);
  archive(statistics_.rows_in, statistics_.rows_out, rejects_);
  persist(archive);
}

Lifetime Operator::lifetime() const {
  Lifetime all;
  for (const auto& input : inputs_) {
    const Lifetime one = input->lifetime();
    all = {std::min(all.first, one.first), std::max(all.last, one.last)};
  }
  return all;
}

Time Operator::inputs_look_ahead() {
  Time change = kNever;
  for (const auto& input : inputs_) change = std::min(change, input->look_ahead());
  return change;
}

Time Operator::look_ahead() { return std::min(inputs_look_ahead(), wake()); }

OperatorStatistics Operator::statistics() const {
  OperatorStatistics current = statistics_;
  current.memory_bytes = memory_.bytes();
  annotate(current);
  return current;
}

void Operator::emit(const Batch& batch) {
  if (batch.empty()) return;
  context_.host.poll();
  statistics_.rows_out += batch.size();
  if (consumer_ == nullptr) {
    context_.host.push(batch);
  } else if (projection_) {
    consumer_->run_push(port_, batch.project(*projection_));
  } else {
    consumer_->run_push(port_, batch);
  }
}

BatchConsumer Operator::emitter() {
  return [this](const Batch& batch) { emit(batch); };
}

Batch surviving(const Batch& rows, const Failures& failures) {
  if (failures.empty()) return rows;
  Vector<Bool> failed(rows.size());
  for (const Failure& failure : failures) failed[failure.row] = 1;
  return rows.select(rows_where(rows.size(), [&](size_t row) { return failed[row] == 0; }));
}

Batch Operator::without_failed(const Batch& input, const Batch& output, const Failures& failures) {
  reject(input, failures);
  return surviving(output, failures);
}

}  // namespace dsms::engine
