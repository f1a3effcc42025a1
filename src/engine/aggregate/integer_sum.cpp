// count, and sums of integers.
#include "engine/aggregate/functions.hpp"
#include "engine/aggregate/state_accumulator.hpp"
#include "engine/expression/numeric.hpp"

namespace dsms::engine {

namespace {

// In each of these, `add` also takes NULLs, whose value is zero; `counted` is then zero too.
struct Count {
  using Input = Bool;  // never read

  Weight count = 0;

  void add(const Input* /*values*/, size_t /*row*/, Weight /*weight*/, Weight counted) { count += counted; }
  void merge(const Count& other, Weight weight) { count += other.count * weight; }
  void finish(Output output) const { output.set(count); }
};

struct SumOfCounts : Count {
  using Input = int64_t;

  void add(const Input* values, size_t row, Weight weight, Weight /*counted*/) { count += values[row] * weight; }
};

template <typename Value, typename Total>
struct Sum {
  using Input = Value;

  Total total = 0;
  Weight count = 0;

  void add(const Input* values, size_t row, Weight weight, Weight counted) {
    total += Total{values[row]} * weight;
    count += counted;
  }

  void merge(const Sum& other, Weight weight) {
    total += other.total * weight;
    count += other.count * weight;
  }

  void finish(Output output) const {
    if (count == 0) {
      output.set_null();
    } else if constexpr (std::is_same_v<Total, Int128>) {
      output.set<Bytes>(numeric_of(total));
    } else {
      output.set(total);
    }
  }

  void persist(Archive& archive) { archive(total, count); }
};

DSMS_VECTORISED bool is_one_group(RowIds groups) noexcept {
  if (groups.front() != groups.back()) return false;
  RowId difference = 0;
  for (const RowId group : groups) difference |= group ^ groups.front();
  return difference == 0;
}

template <typename State, typename Add>
DSMS_VECTORISED __attribute__((flatten)) State total_of(size_t count, Add add) noexcept {
  State total;
  for (size_t row = 0; row < count; ++row) add(total, row);
  return total;
}

template <typename State>
class SumAccumulator final : public GroupStates<State> {
 public:
  using GroupStates<State>::GroupStates;

  void add(RowIds groups, const Column* values, const Weight* weights) override {
    if (groups.empty()) return;
    const auto* inputs = values != nullptr ? values->values<typename State::Input>() : nullptr;
    const Bool* nulls = values != nullptr ? values->nulls() : nullptr;
    with_weights(weights, [&](auto weight_of) {
      if (nulls == nullptr) {
        add_rows(groups, [=](State& state, size_t row) { state.add(inputs, row, weight_of(row), weight_of(row)); });
      } else {
        add_rows(groups, [=](State& state, size_t row) {
          state.add(inputs, row, weight_of(row), weight_of(row) & (Weight{nulls[row]} - 1));
        });
      }
    });
  }

 private:
  template <typename Add>
  void add_rows(RowIds groups, Add add) {
    State* __restrict states = this->states();
    if (is_one_group(groups)) {
      states[groups.front()].merge(total_of<State>(groups.size(), add), 1);
      return;
    }
    for (size_t row = 0; row < groups.size(); ++row) add(states[groups[row]], row);
  }
};

}  // namespace

AggregateFunctionPtr count_function() {
  Definition count = definition_of<Count, SumAccumulator>("count", bigint_type());
  count.combine = define(definition_of<SumOfCounts, SumAccumulator>("sum_of_counts", bigint_type()));
  return define(std::move(count));
}

AggregateFunctionPtr integer_sum_function(const Type& result) {
  if (result.storage == Storage::kBytes) return define_by_state<Sum<int64_t, Int128>, SumAccumulator>("sum", result);
  Definition sum = definition_of<Sum<int32_t, int64_t>, SumAccumulator>("sum", result);
  sum.combine = define(definition_of<Sum<int64_t, int64_t>, SumAccumulator>("sum_of_sums", result));
  return define(std::move(sum));
}

}  // namespace dsms::engine
