// min and max, and so bool_and and bool_or.
#include <algorithm>

#include "engine/aggregate/functions.hpp"
#include "engine/aggregate/state_accumulator.hpp"

namespace dsms::engine {

namespace {

template <typename T>
using Owned = std::conditional_t<std::is_same_v<T, Bytes>, CountedBytes, T>;

// Whether one value is nearer to the extreme. Of equal values such as 1.0 and 1.00, the same one always wins.
template <typename T>
struct Better {
  using is_transparent = void;

  const Ordering* ordering;
  Extreme extreme;

  bool operator()(const T& left, const T& right) const {
    return extreme == Extreme::kLeast ? less(left, right) : less(right, left);
  }

  bool less(const T& left, const T& right) const {
    const int order = ordering != nullptr ? ordering->compare(&left, &right) : 0;
    return order != 0 ? order < 0 : is_canonically_less(left, right);
  }
};

// Where no row leaves, only the best value is kept.
template <typename T>
class Best {
 public:
  using Input = T;

  explicit Best(Better<T> better) : better_(better) {}

  void add(const T& value, Weight /*weight*/) {
    if (found_ && !better_(value, best_)) return;
    best_ = value;
    found_ = true;
  }

  void finish(Output output) const { found_ ? output.set<T>(best_) : output.set_null(); }
  void persist(Archive& archive) { archive(found_, best_); }

 private:
  Better<T> better_;
  Owned<T> best_{};
  bool found_ = false;
};

// The same for integers in their own order, with no branch.
template <typename T, Extreme Which>
struct BestInteger {
  using Input = T;

  T best = Which == Extreme::kLeast ? std::numeric_limits<T>::max() : std::numeric_limits<T>::min();
  T found = 0;

  void add(T value, Weight /*weight*/) {
    best = Which == Extreme::kLeast ? std::min(best, value) : std::max(best, value);
    found = 1;
  }

  void finish(Output output) const { found != 0 ? output.set(best) : output.set_null(); }
};

// A heap of changes, with the best value on top. Those of one value are added up when they reach the top, or when the
// heap has doubled. Unlike a tree, it takes most changes at its end, where they cost no search.
template <typename T>
class Ranking {
 public:
  using Input = T;

  explicit Ranking(Better<T> better) : better_(better) {}

  void add(const T& value, Weight weight) {
    heap_.push_back({Owned<T>(value), weight});
    std::ranges::push_heap(heap_, worse());
    if (heap_.size() > 2 * compacted_ + kSmallestCompacted) compact();
  }

  void finish(Output output) {
    while (!heap_.empty()) {
      Change best = pop();
      while (!heap_.empty() && !better_(best.value, heap_[0].value)) best.weight += pop().weight;
      if (best.weight == 0) continue;
      output.set<T>(best.value);
      heap_.push_back(std::move(best));
      std::ranges::push_heap(heap_, worse());
      return;
    }
    output.set_null();
  }

  void persist(Archive& archive) { archive(heap_, compacted_); }

 private:
  static constexpr size_t kSmallestCompacted = 7;

  struct Change {
    Owned<T> value{};
    Weight weight = 0;

    void persist(Archive& archive) { archive(value, weight); }
  };

  auto worse() const {
    return [this](const Change& left, const Change& right) { return better_(right.value, left.value); };
  }

  Change pop() {
    std::ranges::pop_heap(heap_, worse());
    Change top = std::move(heap_.back());
    heap_.pop_back();
    return top;
  }

  // In order, the changes are still a heap.
  void compact() {
    std::sort(heap_.rbegin(), heap_.rend(), worse());
    for (size_t i = 1; i < heap_.size(); ++i) {
      if (!better_(heap_[i - 1].value, heap_[i].value)) heap_[i].weight += std::exchange(heap_[i - 1].weight, 0);
    }
    std::erase_if(heap_, [](const Change& change) { return change.weight == 0; });
    compacted_ = heap_.size();
  }

  Better<T> better_;
  Vector<Change> heap_;
  size_t compacted_ = 0;
};

// Keeps the type's ordering alive for the states, which only point to it.
template <typename State>
std::unique_ptr<Accumulator> accumulator_of(const Type& type, Extreme extreme) {
  struct Holder final : StateAccumulator<State> {
    using StateAccumulator<State>::StateAccumulator;
    std::shared_ptr<const Ordering> ordering;
  };
  auto accumulator = std::make_unique<Holder>(type.storage, State({type.ordering.get(), extreme}));
  accumulator->ordering = type.ordering;
  return accumulator;
}

template <typename T>
std::unique_ptr<Accumulator> choose_accumulator(const Type& type, Extreme extreme, bool retracts) {
  if (retracts) return accumulator_of<Ranking<T>>(type, extreme);
  if constexpr (std::is_integral_v<T>) {
    using Least = StateAccumulator<BestInteger<T, Extreme::kLeast>>;
    using Greatest = StateAccumulator<BestInteger<T, Extreme::kGreatest>>;
    if (!type.ordering && extreme == Extreme::kLeast) return std::make_unique<Least>(type.storage);
    if (!type.ordering) return std::make_unique<Greatest>(type.storage);
  }
  return accumulator_of<Best<T>>(type, extreme);
}

}  // namespace

AggregateFunctionPtr extreme_function(const std::string& name, const Type& type, Extreme extreme) {
  const auto make = [type, extreme](bool retracts) {
    return visit(type.storage, [&]<typename T>(T) { return choose_accumulator<T>(type, extreme, retracts); });
  };
  return define({name, type, make});
}

}  // namespace dsms::engine
