// Sums and spreads of floating-point and numeric values. Nothing is rounded, so a row that leaves leaves no trace.
#include <array>
#include <bit>

#include "engine/aggregate/functions.hpp"
#include "engine/aggregate/state_accumulator.hpp"
#include "engine/expression/loops.hpp"
#include "engine/expression/numeric.hpp"

namespace dsms::engine {

namespace {

template <typename Result>
struct Floats {
  static constexpr int kDigitBits = 32;
  using Input = double;
  using Number = BigNumber<int64_t{1} << kDigitBits>;

  static NumberForm add(double value, Weight weight, Number& sum) {
    if (std::isnan(value)) return {NumberKind::kNan};
    if (std::isinf(value)) return {value > 0 ? NumberKind::kInfinity : NumberKind::kMinusInfinity};
    const auto [mantissa, exponent] = parts_of(value);
    add_bits(mantissa, exponent, value < 0 ? -weight : weight, sum);
    return {};
  }

  static void add_square(double value, Weight weight, Number& sum) {
    if (!std::isfinite(value)) return;
    const auto [mantissa, exponent] = parts_of(value);
    const Int128 square = Int128{mantissa} * mantissa;
    add_bits(static_cast<uint64_t>(square >> kPrecision), 2 * exponent + kPrecision, weight, sum);
    add_bits(static_cast<uint64_t>(square) & ((uint64_t{1} << kPrecision) - 1), 2 * exponent, weight, sum);
  }

  static void write(NumberKind kind, Output output) {
    output.set<double>(kind == NumberKind::kNan ? NAN : kind == NumberKind::kInfinity ? INFINITY : -INFINITY);
  }

  static void write_sum(const Number& sum, int /*scale*/, Output output) { write(rounded<Result>(sum), output); }

  static void write_spread(const Number& spread, int /*scale*/, Weight count, Output output) {
    write(static_cast<double>(rounded<long double>(spread) / count), output);
  }

 private:
  static constexpr int kPrecision = std::numeric_limits<double>::digits;

  // The magnitude is mantissa * 2^exponent.
  static std::pair<uint64_t, int> parts_of(double value) {
    constexpr uint64_t kLeadingBit = uint64_t{1} << (kPrecision - 1);
    constexpr int kLeastExponent = std::numeric_limits<double>::min_exponent - kPrecision;
    const auto bits = std::bit_cast<uint64_t>(std::fabs(value));
    if (bits < kLeadingBit) return {bits, kLeastExponent};
    return {bits % kLeadingBit + kLeadingBit, kLeastExponent + static_cast<int>(bits / kLeadingBit) - 1};
  }

  static void add_bits(uint64_t mantissa, int exponent, Weight weight, Number& sum) {
    if (mantissa == 0) return;
    const int shift = exponent & (kDigitBits - 1);
    const int place = (exponent - shift) / kDigitBits;
    sum.add(place, Int128{static_cast<uint32_t>(mantissa << shift)} * weight);
    sum.add(place + 1, Int128{static_cast<int64_t>(mantissa >> (kDigitBits - shift))} * weight);
  }

  // Three digits are more than the precision, and their last bit can stand for all that follow.
  template <typename Float>
  static Float rounded(const Number& number) {
    const int last = number.highest() - 2;
    Int128 bits = 0;
    for (int place = number.highest(); place >= last; --place) bits = bits << kDigitBits | number.magnitude_at(place);
    if (number.lowest() < last) bits |= 1;
    return std::ldexp(static_cast<Float>(number.is_negative() ? -bits : bits), last * kDigitBits);
  }

  static void write(double value, Output output) {
    if (std::isinf(value)) {
      output.fail(failure_of(Fault::kFloatOverflow, 0));
    } else {
      output.set(value);
    }
  }
};

struct Numerics {
  using Input = Bytes;
  using Number = Decimal;

  static NumberForm add(Bytes value, Weight weight, Number& sum) { return add_numeric(value, weight, sum); }
  static void add_square(Bytes value, Weight weight, Number& sum) { add_numeric_square(value, weight, sum); }

  static void write(NumberKind kind, Output output) { output.set<Bytes>(numeric_of(kind)); }

  static void write_sum(const Number& sum, int scale, Output output) {
    if (const auto bytes = numeric_of(sum, scale)) {
      output.set<Bytes>(*bytes);
    } else {
      output.fail({0, "22003", "value overflows numeric format"});
    }
  }

  static void write_spread(const Number& spread, int scale, Weight /*count*/, Output output) {
    write_sum(spread, 2 * scale, output);
  }
};

// How many values there are of each kind and scale.
class Census {
 public:
  void add(NumberForm form, Weight weight) {
    kinds_[static_cast<size_t>(form.kind)] += weight;
    if (form.scale > 0) add_scale(form.scale, weight);
  }

  void merge(const Census& other, Weight weight) {
    for (size_t kind = 0; kind < kinds_.size(); ++kind) kinds_[kind] += other.kinds_[kind] * weight;
    for (const Scale& scale : other.scales_) add_scale(scale.scale, scale.count * weight);
  }

  Weight count(NumberKind kind) const { return kinds_[static_cast<size_t>(kind)]; }
  bool empty() const { return kinds_ == decltype(kinds_){}; }
  int largest_scale() const { return scales_.empty() ? 0 : static_cast<int>(scales_.back().scale); }

  NumberKind kind_of_sum() const {
    const bool above = count(NumberKind::kInfinity) != 0;
    const bool below = count(NumberKind::kMinusInfinity) != 0;
    if (count(NumberKind::kNan) != 0 || (above && below)) return NumberKind::kNan;
    return above ? NumberKind::kInfinity : below ? NumberKind::kMinusInfinity : NumberKind::kFinite;
  }

  void persist(Archive& archive) { archive(kinds_, scales_); }

 private:
  struct Scale {
    int64_t scale;
    Weight count;
  };

  void add_scale(int64_t scale, Weight weight) {
    auto entry = std::ranges::lower_bound(scales_, scale, {}, &Scale::scale);
    if (entry == scales_.end() || entry->scale != scale) entry = scales_.insert(entry, {scale, 0});
    entry->count += weight;
    if (entry->count == 0) scales_.erase(entry);
  }

  std::array<Weight, 4> kinds_{};
  Vector<Scale> scales_;  // in order
};

template <typename Values>
struct ExactSum {
  using Input = Values::Input;

  Census census;
  Values::Number sum;

  void add(Input value, Weight weight) { census.add(Values::add(value, weight, sum), weight); }

  void merge(const ExactSum& other, Weight weight) {
    census.merge(other.census, weight);
    sum.add(other.sum, weight);
  }

  void finish(Output output) {
    if (census.empty()) return output.set_null();
    if (const NumberKind kind = census.kind_of_sum(); kind != NumberKind::kFinite) return Values::write(kind, output);
    sum.normalise();
    Values::write_sum(sum, census.largest_scale(), output);
  }

  void persist(Archive& archive) { archive(census, sum); }
};

template <typename Values>
struct Spread {
  using Input = Values::Input;
  using Number = Values::Number;

  ExactSum<Values> values;
  Number squares;

  void add(Input value, Weight weight) {
    values.add(value, weight);
    Values::add_square(value, weight, squares);
  }

  void merge(const Spread& other, Weight weight) {
    values.merge(other.values, weight);
    squares.add(other.squares, weight);
  }

  void finish(Output output) {
    const Census& census = values.census;
    if (census.empty()) return output.set_null();
    if (census.kind_of_sum() != NumberKind::kFinite) return Values::write(NumberKind::kNan, output);
    values.sum.normalise();
    squares.normalise();
    const Weight count = census.count(NumberKind::kFinite);
    Number spread;
    spread.add(squares, count);
    spread.add(values.sum * values.sum, -1);
    spread.normalise();
    Values::write_spread(spread, census.largest_scale(), count, output);
  }

  void persist(Archive& archive) { archive(values, squares); }
};

template <template <typename> typename State>
AggregateFunctionPtr define_for(const std::string& name, const Type& type) {
  return type.storage == Storage::kBytes ? define_by_state<State<Numerics>>(name, type)
                                         : define_by_state<State<Floats<double>>>(name, type);
}

}  // namespace

AggregateFunctionPtr exact_sum_function(const Type& type) { return define_for<ExactSum>("sum", type); }

AggregateFunctionPtr real_sum_function(const Type& real) {
  return define_by_state<ExactSum<Floats<float>>>("sum", real);
}

AggregateFunctionPtr spread_function(const Type& type) { return define_for<Spread>("spread", type); }

}  // namespace dsms::engine
