// A running query. Rows and clocks go in, and come out again as instants close.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "engine/host.hpp"

namespace dsms::engine {

struct Context;
class Input;
class Operator;
class StreamInput;
class TableInput;

// Inputs are numbered as in the plan. After an exception the state is undefined, and the dataflow must be dropped.
class Dataflow {
 public:
  // `plan::instantiate` adds the inputs, and then the operators that read them.
  Dataflow(Host& host, Duration tick);
  Dataflow(Dataflow&&) = delete;
  ~Dataflow();
  Context& context() { return *context_; }
  // With `has_set_end`, time ends where `finish` says, even if there are later rows.
  Input& add_stream(bool has_set_end = false);
  Input& add_table(const Fields& fields);
  void set_root(std::unique_ptr<Operator> root);

  // For an input that is a stream or a query. Rows that come ahead of the other inputs' clocks are spooled.
  Feed& feed(size_t input);
  // Rows of a stored table, with weights and no time column. They take effect at the oldest open instant.
  void change_table(size_t input, const Batch& rows);

  // For a relation that others read, since their first instant may come before its own. Until it begins, steps give the
  // host what it holds while its windows are empty.
  void enable_preview() { previews_ = true; }

  // Closes the next instant at which there is work, if the clocks allow. Returns false if there is no more to do, and
  // the host's clock then is as late as it can be.
  bool step();
  // The clock that all inputs must reach for `step` to have work; kNever if that takes new rows.
  Time next_due() const;
  // The oldest open instant, or kBeginning before the first.
  Time position() const;
  bool finished() const;
  // The input whose clock is behind another's, if there is one.
  std::optional<size_t> waiting_for() const;

  // What all operators and spools hold. The host may set its limit.
  MemoryAccount& memory();
  // In the order of `plan::describe`.
  std::vector<OperatorStatistics> statistics() const;

  // Between steps. Restores into a new dataflow of the same plan.
  void persist(Archive& archive);

 private:
  Time next_work() const;
  Time clock_instant() const;
  void move_to(Time instant);
  void preview();
  void open();
  void close();

  std::unique_ptr<Context> context_;
  std::vector<std::unique_ptr<Input>> inputs_;
  std::vector<std::pair<size_t, StreamInput*>> streams_;  // with their numbers
  std::vector<TableInput*> tables_;
  std::unique_ptr<Operator> root_;
  std::vector<Operator*> operators_;  // each before its inputs
  bool previews_ = false;
  bool has_previewed_ = false;
  bool started_ = false;
  bool finished_ = false;
};

}  // namespace dsms::engine
