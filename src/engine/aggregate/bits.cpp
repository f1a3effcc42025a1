// bit_and and bit_or. Flip is all ones for the first, which is the second with every bit inverted.
#include <bit>

#include "engine/aggregate/functions.hpp"
#include "engine/aggregate/state_accumulator.hpp"

namespace dsms::engine {

namespace {

template <typename T, T Flip>
struct SeenBits {
  using Input = T;

  T seen = 0;
  T found = 0;

  void add(T value, Weight /*weight*/) {
    seen |= value ^ Flip;
    found = 1;
  }

  void finish(Output output) const { found != 0 ? output.set<T>(seen ^ Flip) : output.set_null(); }
};

template <typename T, T Flip>
struct CountedBits {
  using Input = T;
  using Bits = std::make_unsigned_t<T>;

  Weight values = 0;
  Vector<Weight> counts;  // for each bit up to the highest that was seen

  void add(T value, Weight weight) {
    values += weight;
    auto bits = static_cast<Bits>(value);
    counts.resize(std::max<size_t>(counts.size(), std::bit_width(bits)));
    for (; bits != 0; bits &= bits - 1) counts[std::countr_zero(bits)] += weight;
  }

  void finish(Output output) const {
    if (values == 0) return output.set_null();
    Bits bits = 0;
    for (size_t bit = 0; bit < counts.size(); ++bit)
      bits |= Bits{Flip != 0 ? counts[bit] == values : counts[bit] != 0} << bit;
    output.set(static_cast<T>(bits));
  }

  void persist(Archive& archive) { archive(values, counts); }
};

template <typename T, T Flip>
AggregateFunctionPtr define_bits(const char* name, const Type& type) {
  return define({name, type, [storage = type.storage](bool retracts) -> std::unique_ptr<Accumulator> {
                   if (retracts) return std::make_unique<StateAccumulator<CountedBits<T, Flip>>>(storage);
                   return std::make_unique<StateAccumulator<SeenBits<T, Flip>>>(storage);
                 }});
}

template <int Flip>
AggregateFunctionPtr define_for(const char* name, const Type& type) {
  return type.storage == Storage::kInt32 ? define_bits<int32_t, Flip>(name, type)
                                         : define_bits<int64_t, Flip>(name, type);
}

}  // namespace

AggregateFunctionPtr bit_and_function(const Type& type) { return define_for<-1>("bit_and", type); }
AggregateFunctionPtr bit_or_function(const Type& type) { return define_for<0>("bit_or", type); }

}  // namespace dsms::engine
