// Single values as Datums, and back.
#pragma once

#include <string_view>

#include "engine/data/time.hpp"
#include "pg/postgres.hpp"

namespace dsms::pg {

// These tell apart the SQL types that share a C++ type.
struct AsTime {
  engine::Time value;  // NULL if it is not finite
};
struct AsInterval {
  engine::Duration value;
};
struct AsBytes {
  std::string_view value;
};

// A typed Datum, allocated in the current memory context.
struct Value {
  // NOLINTBEGIN(google-explicit-constructor): lists of arguments are written as plain values
  Value(bool value);
  Value(int value);
  Value(int64_t value);
  Value(uint64_t value) : Value(static_cast<int64_t>(value)) {}
  Value(double value);
  Value(Oid relation);
  Value(const std::string& text);
  Value(const char* text) : Value(std::string(text)) {}
  Value(AsTime time);
  Value(AsInterval length);
  Value(AsBytes bytes);
  Value(Oid value_type, Datum value) : type(value_type), datum(value) {}

  template <typename T>
  Value(const std::optional<T>& value) : Value(value ? Value(*value) : Value(T{}).as_null()) {}
  template <typename T>
  Value(const std::vector<T>& elements) : Value(array(Value(T{}).type, {elements.begin(), elements.end()})) {}
  // NOLINTEND(google-explicit-constructor)

  Oid type = InvalidOid;
  Datum datum = 0;
  bool is_null = false;

 private:
  Value as_null() {
    is_null = true;
    return *this;
  }
  static Value array(Oid element_type, const std::vector<Value>& elements);
};

Value interval_or_null(std::optional<engine::Duration> length);

// Also for bytea.
std::string text_of(Datum value);
std::vector<Datum> elements_of(Datum array);

// A day is 24 hours. Months, and lengths below zero or above the longest, are an error that names `what`.
engine::Duration duration_of(Datum interval, std::string_view what);
engine::Duration parse_duration(const std::string& text, std::string_view what);

std::string time_text(engine::Time time);
// The same whatever the settings.
std::string duration_text(engine::Duration length);

// In characters.
int length_of(const std::string& text);
// The name that this stands for in SQL: without its quotes, or else in lower case.
std::string identifier_of(const std::string& text);
std::string literal(const std::string& text);
std::string quoted(const std::string& identifier);
// With its schema, and quoted.
std::string qualified_name(Oid relation);
// For messages. The relation may be gone.
std::string name_of(Oid relation);

}  // namespace dsms::pg
