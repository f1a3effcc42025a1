// Accumulators that keep one State for each group. A State can be saved in an Archive, and has:
//
//   using Input = ...;                             the type of its values
//   void add(const Input& value, Weight weight);
//   void merge(const State& other, Weight weight); adds all that `other` holds, `weight` times
//   void finish(Output output);
#pragma once

#include "engine/aggregate/definition.hpp"
#include "engine/data/archive.hpp"
#include "engine/data/tuning.hpp"
#include "engine/state/row_store.hpp"

namespace dsms::engine {

// Where one group's result goes.
class Output {
 public:
  Output(Column& column, RowId row, Failures& failures) : column_(column), row_(row), failures_(failures) {}

  template <typename T>
  void set(const T& value) const {
    column_.set(row_, value);
  }
  void set_null() const { column_.set_null(row_); }
  void fail(Failure failure) const {
    failure.row = row_;
    failures_.push_back(std::move(failure));
    set_null();
  }

 private:
  Column& column_;
  RowId row_;
  Failures& failures_;
};

// All of an accumulator but `add`.
template <typename State>
class GroupStates : public Accumulator {
 public:
  explicit GroupStates(Storage result, State empty = {}) : result_(result), empty_(std::move(empty)) {}

  void grow(size_t limit) override {
    if (limit > states_.size()) states_.resize(limit, empty_);
  }

  ColumnPtr result(RowIds groups, Failures& failures) override {
    auto column = make_column(result_, groups.size());
    for (RowId row = 0; row < groups.size(); ++row) states_[groups[row]].finish({*column, row, failures});
    return column;
  }

  void reset(RowIds groups) override {
    for (const RowId group : groups) states_[group] = State(empty_);
  }

  void clear() override { clear_and_fit(states_); }

  void persist(Archive& archive) override {
    states_.resize(archive.exchange(states_.size()), empty_);
    for (State& state : states_) archive(state);
  }

 protected:
  State* states() { return states_.data(); }

 private:
  Storage result_;
  State empty_;
  Vector<State> states_;
};

template <typename State>
class StateAccumulator : public GroupStates<State> {
 public:
  using GroupStates<State>::GroupStates;

  void add(RowIds groups, const Column* values, const Weight* weights) override {
    State* states = this->states();
    const auto* inputs = values->values<typename State::Input>();
    const Bool* nulls = values->nulls();
    with_weights(weights, [&](auto weight_of) {
      for (size_t row = 0; row < groups.size(); ++row) {
        if (nulls == nullptr || nulls[row] == 0) states[groups[row]].add(inputs[row], weight_of(row));
      }
    });
  }
};

// A State whose result is its own serial form.
template <typename State>
struct Saving : State {
  void finish(Output output) {
    std::string bytes;
    Archive archive(&bytes);
    archive(static_cast<State&>(*this));
    output.set<Bytes>(bytes);
  }
};

// Its values are those serial forms.
template <typename State>
class MergingAccumulator final : public GroupStates<State> {
 public:
  using GroupStates<State>::GroupStates;

  void add(RowIds groups, const Column* values, const Weight* weights) override {
    State* states = this->states();
    for (size_t row = 0; row < groups.size(); ++row) {
      if (values->is_null(row)) continue;
      Archive(values->values<Bytes>()[row])(part_);
      states[groups[row]].merge(part_, weights != nullptr ? weights[row] : 1);
    }
  }

 private:
  State part_;  // each value is read into it, so that its room is allocated once
};

template <typename State, template <typename> typename Kind = StateAccumulator>
Definition definition_of(std::string name, const Type& result) {
  return {std::move(name), result, [storage = result.storage](bool) { return std::make_unique<Kind<State>>(storage); }};
}

// For a function whose partial results are saved states.
template <typename State, template <typename> typename Kind = StateAccumulator>
AggregateFunctionPtr define_by_state(const std::string& name, const Type& result) {
  const Type saved = bytea_type();
  const AggregateFunctionPtr merge = define(definition_of<Saving<State>, MergingAccumulator>("merge_" + name, saved));

  Definition partial = definition_of<Saving<State>, Kind>("partial_" + name, saved);
  partial.combine = merge;
  Definition combine = definition_of<State, MergingAccumulator>("final_" + name, result);
  combine.partial = merge;
  Definition whole = definition_of<State, Kind>(name, result);
  whole.partial = define(std::move(partial));
  whole.combine = define(std::move(combine));
  return define(std::move(whole));
}

}  // namespace dsms::engine
