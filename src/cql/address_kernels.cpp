#include "cql/address_kernels.hpp"

#include "engine/expression/loops.hpp"

extern "C" {
#include <utils/fmgroids.h>
}

namespace dsms::cql {

namespace {

using engine::ExprPtr;
using engine::Inet;
using engine::unary;

struct Family {
  int32_t operator()(const Inet& address) const { return address.version; }
};

struct MaskLength {
  int32_t operator()(const Inet& address) const { return address.prefix_length; }
};

struct Network {
  Inet operator()(const Inet& address) const { return address.network(address.prefix_length); }
};

engine::ColumnPtr set_mask_length(const engine::Batch& arguments, engine::Failures& /*failures*/) {
  const engine::Column& addresses = arguments.column(0);
  const auto* lengths = arguments.column(1).values<int32_t>();
  auto result = engine::make_column(addresses.storage(), 0);
  result->append(addresses, arguments.size());
  for (size_t row = 0; row < arguments.size(); ++row) {
    if (!addresses.is_null(row)) result->values<Inet>()[row].prefix_length = static_cast<uint8_t>(lengths[row]);
  }
  return result;
}

bool suits_both_families(const ExprPtr& length) {
  constexpr uint32_t kShorterAddress = 32;
  return length->op == engine::Op::kConstant && !length->constant->is_null(0) &&
         static_cast<uint32_t>(*length->constant->values<int32_t>()) <= kShorterAddress;
}

}  // namespace

ExprPtr native_address_call(Oid function, const engine::Type& result, const Exprs& arguments) {
  switch (function) {
    case F_FAMILY: return kernel_expr(unary<Family, Inet>, {"family($1)"}, result, arguments);
    case F_MASKLEN: return kernel_expr(unary<MaskLength, Inet>, {"masklen($1)"}, result, arguments);
    case F_NETWORK:
    case F_CIDR: return kernel_expr(unary<Network, Inet>, {"network($1)"}, result, arguments);
    case F_SET_MASKLEN_INET_INT4:
      if (!suits_both_families(arguments[1])) return nullptr;
      return kernel_expr(set_mask_length, {"set_masklen($1, $2)"}, result, arguments);
    default: return nullptr;
  }
}

}  // namespace dsms::cql
