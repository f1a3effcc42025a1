// PostgreSQL's types and values as the engine's, and back.
#pragma once

#include "engine/data/column.hpp"
#include "pg/postgres.hpp"

namespace dsms::pg {

// Storage depends on the type alone. What is returned stays valid after the transaction.
engine::Type engine_type(const engine::SqlType& type);

// Moves values of one type between Datums and columns. A column never points into PostgreSQL's memory or to TOAST.
// `store` and `load` may raise errors, so a loop over them belongs inside `call`. They allocate in the current context.
class Converter {
 public:
  explicit Converter(Oid type);

  engine::Storage storage() const;
  void store(Datum value, bool is_null, engine::Column& column, size_t row) const;
  // The value must not be NULL.
  Datum load(const engine::Column& column, size_t row) const;
};

}  // namespace dsms::pg
