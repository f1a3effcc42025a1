#include "pg/values.hpp"

#include "pg/guard.hpp"

extern "C" {
#include <catalog/pg_type_d.h>
#include <mb/pg_wchar.h>
#include <utils/array.h>
#include <utils/builtins.h>
#include <utils/lsyscache.h>
#include <utils/timestamp.h>
#include <utils/varlena.h>
}

namespace dsms::pg {

namespace {

Datum varlena_of(std::string_view bytes) {
  return PointerGetDatum(call(cstring_to_text_with_len, bytes.data(), static_cast<int>(bytes.size())));
}

struct Layout {
  explicit Layout(Oid type) { call(get_typlenbyvalalign, type, &length, &by_value, &alignment); }

  int16 length = 0;
  bool by_value = false;
  char alignment = 0;
};

}  // namespace

Value::Value(bool value) : type(BOOLOID), datum(BoolGetDatum(value)) {}
Value::Value(int value) : type(INT4OID), datum(Int32GetDatum(value)) {}
Value::Value(int64_t value) : type(INT8OID), datum(Int64GetDatum(value)) {}
Value::Value(double value) : type(FLOAT8OID), datum(Float8GetDatum(value)) {}
Value::Value(Oid relation) : type(REGCLASSOID), datum(ObjectIdGetDatum(relation)) {}
Value::Value(const std::string& text) : type(TEXTOID), datum(varlena_of(text)) {}
Value::Value(AsBytes bytes) : type(BYTEAOID), datum(varlena_of(bytes.value)) {}
Value::Value(AsTime time)
    : type(TIMESTAMPTZOID), datum(TimestampTzGetDatum(time.value)), is_null(!engine::is_finite(time.value)) {}

Value::Value(AsInterval length) : type(INTERVALOID) {
  auto* interval = static_cast<Interval*>(call(palloc0, sizeof(Interval)));
  interval->time = length.value;
  datum = IntervalPGetDatum(interval);
}

Value Value::array(Oid element_type, const std::vector<Value>& elements) {
  std::vector<Datum> datums;
  datums.reserve(elements.size());
  for (const Value& element : elements) datums.push_back(element.datum);
  const Layout layout(element_type);
  return {call(get_array_type, element_type),
          PointerGetDatum(call(construct_array, datums.data(), static_cast<int>(datums.size()), element_type,
                               layout.length, layout.by_value, layout.alignment))};
}

Value interval_or_null(std::optional<engine::Duration> length) {
  return length ? std::optional(AsInterval{*length}) : std::nullopt;
}

std::string text_of(Datum value) {
  varlena* stored = reinterpret_cast<varlena*>(DatumGetPointer(value));
  varlena* plain = call(pg_detoast_datum_packed, stored);
  std::string text(VARDATA_ANY(plain), VARSIZE_ANY_EXHDR(plain));
  if (plain != stored) pfree(plain);
  return text;
}

std::vector<Datum> elements_of(Datum array) {
  ArrayType* plain = call([&] { return DatumGetArrayTypeP(array); });
  const Layout layout(ARR_ELEMTYPE(plain));
  Datum* elements = nullptr;
  int count = 0;
  call(deconstruct_array, plain, ARR_ELEMTYPE(plain), layout.length, layout.by_value, layout.alignment, &elements,
       nullptr, &count);
  return {elements, elements + count};
}

engine::Duration duration_of(Datum interval, std::string_view what) {
  const Interval* parts = DatumGetIntervalP(interval);
  const bool is_infinite = parts->month == INT32_MAX || parts->month == INT32_MIN;
  if (parts->month != 0 && !is_infinite) {
    throw Error(ERRCODE_INVALID_PARAMETER_VALUE, fmt::format("{} cannot be given in months or years", what))
        .hint("Give it in days or smaller units.");
  }
  const __int128 length = static_cast<__int128>(parts->day) * engine::kDay + parts->time;
  if (is_infinite || length < 0 || length > engine::kLongestDuration) {
    throw Error(ERRCODE_INVALID_PARAMETER_VALUE, fmt::format("{} must be between 0 and 1000 years", what));
  }
  return static_cast<engine::Duration>(length);
}

engine::Duration parse_duration(const std::string& text, std::string_view what) {
  const Datum interval = call([&] {
    return DirectFunctionCall3(interval_in, CStringGetDatum(text.c_str()), ObjectIdGetDatum(0), Int32GetDatum(-1));
  });
  return duration_of(interval, what);
}

std::string time_text(engine::Time time) { return call(timestamptz_to_str, time); }

std::string duration_text(engine::Duration length) {
  if (length % engine::kSecond == 0) return fmt::format("{} s", length / engine::kSecond);
  if (length % engine::kMillisecond == 0) return fmt::format("{} ms", length / engine::kMillisecond);
  return fmt::format("{} us", length);
}

int length_of(const std::string& text) { return call(pg_mbstrlen, text.c_str()); }

std::string identifier_of(const std::string& text) {
  List* names = NIL;
  if (!call([&] { return SplitIdentifierString(pstrdup(text.c_str()), '.', &names); }) || list_length(names) != 1) {
    throw Error(ERRCODE_INVALID_NAME, fmt::format("invalid name: \"{}\"", text));
  }
  return static_cast<const char*>(linitial(names));
}

std::string literal(const std::string& text) { return call(quote_literal_cstr, text.c_str()); }

std::string quoted(const std::string& identifier) { return call(quote_identifier, identifier.c_str()); }

std::string qualified_name(Oid relation) {
  const char* name = call(get_rel_name, relation);
  if (name == nullptr) throw Error(ERRCODE_UNDEFINED_TABLE, fmt::format("relation {} does not exist", relation));
  return call(quote_qualified_identifier, call(get_namespace_name, call(get_rel_namespace, relation)), name);
}

std::string name_of(Oid relation) {
  const char* name = call(get_rel_name, relation);
  return name != nullptr ? name : std::to_string(relation);
}

}  // namespace dsms::pg
