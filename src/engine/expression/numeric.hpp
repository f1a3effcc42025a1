// PostgreSQL's `numeric`, in the form that it has on disk, which does not change between versions.
#pragma once

#include <optional>
#include <string>

#include "engine/data/type.hpp"
#include "engine/expression/big_number.hpp"

namespace dsms::engine {

constexpr int64_t kNumericBase = 10000;
using Decimal = BigNumber<kNumericBase>;

enum class NumberKind : uint8_t { kFinite, kNan, kInfinity, kMinusInfinity };

struct NumberForm {
  NumberKind kind = NumberKind::kFinite;
  int scale = 0;  // how many decimals are shown
};

// Adds a multiple of the value, or of its square, to `sum`, if it is finite.
NumberForm add_numeric(Bytes numeric, int64_t times, Decimal& sum);
void add_numeric_square(Bytes numeric, int64_t times, Decimal& sum);

// `value` must be normal. Gives nothing if the type cannot hold it.
std::optional<std::string> numeric_of(const Decimal& value, int scale);
std::string numeric_of(Int128 integer);
// For any kind but kFinite.
std::string numeric_of(NumberKind kind);

// As PostgreSQL's operators. They give nothing unless the values are finite and short, or for a divisor of zero.
std::optional<std::string> small_product(Bytes left, Bytes right);
std::optional<std::string> small_quotient(Bytes dividend, Bytes divisor);

}  // namespace dsms::engine
