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

  engine::Storage storage() const { return storage_; }
  void store(Datum value, bool is_null, engine::Column& column, size_t row) const;
  // The value must not be NULL.
  Datum load(const engine::Column& column, size_t row) const { return load(column.address(row)); }
  Datum load(const void* value) const;

 private:
  enum class Form : uint8_t {
    kBool,
    kInt8,
    kInt16,
    kInt32,
    kInt64,
    kFloat4,
    kFloat8,
    kMacaddr,
    kInet,
    kFixed,
    kCString,
    kVarlena,
    kRecord
  };

  static Form form_of(Oid type, int16 length, bool by_value);
  static engine::Storage storage_of(Form form);

  int16 length_ = 0;
  Form form_;
  engine::Storage storage_;
};

}  // namespace dsms::pg
