#include "cql/expression/address_kernels.hpp"

#include "engine/expression/loops.hpp"

extern "C" {
#include <utils/fmgroids.h>
}

namespace dsms::cql {

namespace {

using engine::ExprPtr;
using engine::Inet;
using engine::unary;

constexpr int32_t kShorterAddress = 32;
constexpr int32_t kLongerAddress = 128;

struct Family {
  int32_t operator()(const Inet& address) const { return address.version; }
};

struct MaskLength {
  int32_t operator()(const Inet& address) const { return address.prefix_length; }
};

struct Network {
  Inet operator()(const Inet& address) const { return address.network(address.prefix_length); }
};

engine::ColumnPtr set_mask_length(const engine::Batch& arguments, engine::Failures& failures) {
  const engine::Column& addresses = arguments.column(0);
  const auto* lengths = arguments.column(1).values<int32_t>();
  auto result = engine::make_column(addresses.storage(), 0);
  result->append(addresses, arguments.size());
  for (size_t row = 0; row < arguments.size(); ++row) {
    if (addresses.is_null(row)) continue;
    Inet& address = result->values<Inet>()[row];
    address.prefix_length = static_cast<uint8_t>(lengths[row]);
    if (lengths[row] <= kShorterAddress || address.version == 6) continue;
    failures.push_back(
        {static_cast<engine::RowId>(row), "22023", fmt::format("invalid mask length: {}", lengths[row])});
    result->set_null(row);
  }
  return result;
}

bool is_length_up_to(const ExprPtr& length, uint32_t longest) {
  return length->op == engine::Op::kConstant && !length->constant->is_null(0) &&
         static_cast<uint32_t>(*length->constant->values<int32_t>()) <= longest;
}

}  // namespace

ExprPtr native_address_call(Oid function, const engine::Type& result, const Exprs& arguments) {
  switch (function) {
    case F_FAMILY: return kernel_expr(unary<Family, Inet>, {"family($1)"}, result, arguments);
    case F_MASKLEN: return kernel_expr(unary<MaskLength, Inet>, {"masklen($1)"}, result, arguments);
    case F_NETWORK:
    case F_CIDR: return kernel_expr(unary<Network, Inet>, {"network($1)"}, result, arguments);
    case F_SET_MASKLEN_INET_INT4:
      if (!is_length_up_to(arguments[1], kLongerAddress)) return nullptr;
      return kernel_expr(set_mask_length, {"set_masklen($1, $2)", !is_length_up_to(arguments[1], kShorterAddress)},
                         result, arguments);
    default: return nullptr;
  }
}

}  // namespace dsms::cql
