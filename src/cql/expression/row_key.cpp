#include "cql/expression/row_key.hpp"

#include <algorithm>

#include "engine/expression/loops.hpp"

namespace dsms::cql {

namespace {

using engine::Bytes;

// Each value is a flag for NULL, then its bits, or its length and its bytes.
engine::ColumnPtr pack_rows(const engine::Batch& values, engine::Failures& /*failures*/) {
  auto keys = engine::make_column(engine::Storage::kBytes, values.size());
  std::string key;
  for (size_t row = 0; row < values.size(); ++row) {
    key.clear();
    for (size_t position = 0; position < values.width(); ++position) {
      const engine::Column& column = values.column(position);
      key.push_back(static_cast<char>(column.is_null(row)));
      if (column.storage() != engine::Storage::kBytes) {
        key.append(static_cast<const char*>(column.address(row)), width_of(column.storage()));
        continue;
      }
      const Bytes bytes = column.values<Bytes>()[row];
      const auto length = static_cast<uint32_t>(bytes.size());
      key.append(reinterpret_cast<const char*>(&length), sizeof length).append(bytes);
    }
    keys->set(row, Bytes(key));
  }
  return keys;
}

bool is_equal_by_bits(const engine::ExprPtr& value) {
  return value->type.equality == nullptr && value->type.storage != engine::Storage::kFloat64;
}

}  // namespace

engine::ExprPtr row_key_expr(const Exprs& values) {
  if (values.empty() || !std::ranges::all_of(values, is_equal_by_bits)) return nullptr;
  std::string text = "ROW($1";
  for (size_t number = 2; number <= values.size(); ++number) text += fmt::format(", ${}", number);
  return kernel_expr(pack_rows, {text + ")"}, engine::bytea_type(), values);
}

}  // namespace dsms::cql
