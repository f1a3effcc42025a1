#include "engine/operator/operator.hpp"

#include <algorithm>

namespace dsms::engine {

// While in scope, memory and time go to one operator, and not to the one that called it.
class Operator::Running {
 public:
  explicit Running(Operator& op) : context_(op.context_), charge_(op.memory_), caller_(hand_over(&op.statistics_)) {}
  Running(Running&&) = delete;
  ~Running() { hand_over(caller_); }

 private:
  OperatorStatistics* hand_over(OperatorStatistics* next) {
    const auto time = std::chrono::steady_clock::now();
    const std::chrono::nanoseconds spent = time - std::exchange(context_.running_since, time);
    if (context_.running != nullptr) context_.running->cpu_nanoseconds += spent.count();
    return std::exchange(context_.running, next);
  }

  Context& context_;
  MemoryAccount::Charge charge_;
  OperatorStatistics* caller_;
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
  const Running running(*this);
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

Batch Operator::without_failed(const Batch& input, const Batch& output, const Failures& failures) {
  if (failures.empty()) return output;
  reject(input, failures);
  Vector<Bool> failed(input.size());
  for (const Failure& failure : failures) failed[failure.row] = 1;
  return output.select(rows_where(input.size(), [&](size_t row) { return failed[row] == 0; }));
}

}  // namespace dsms::engine
