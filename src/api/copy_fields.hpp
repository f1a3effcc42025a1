// Quick readers for the usual forms of the usual types in COPY's data.
#pragma once

#include <endian.h>

#include <cstring>
#include <string_view>

#include "engine/data/column.hpp"
#include "pg/postgres.hpp"

namespace dsms::api {

// Stores what the type's own function would give, or returns false to leave the field to that, which also words all
// errors.
using FieldReader = bool (*)(std::string_view field, engine::Column& column, size_t row);

// For a column with no type modifier. The reader of an unknown type takes no field.
FieldReader binary_field_reader(Oid type);
FieldReader text_field_reader(Oid type);

template <typename T>
T from_network_order(const char* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  if constexpr (sizeof value == 2) return static_cast<T>(be16toh(value));
  if constexpr (sizeof value == 4) return static_cast<T>(be32toh(value));
  return static_cast<T>(be64toh(value));
}

}  // namespace dsms::api
