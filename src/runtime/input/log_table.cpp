#include "runtime/input/log_table.hpp"

#include "pg/catalog.hpp"
#include "pg/catalog_age.hpp"
#include "runtime/shared/control.hpp"

extern "C" {
#include <miscadmin.h>
}

namespace dsms::runtime::log_table {

Oid relation_of(uint8_t number) {
  static std::array<std::pair<Oid, uint64_t>, kNames.size()> known{};
  const uint64_t age = pg::catalog_age();
  if (known[number].second != age) known[number] = {pg::system_table(kNames[number]), age};
  return known[number].first;
}

int active_segment() {
  const LockedControl locked;
  const WorkerSlot* slot = locked->find(MyDatabaseId);
  return slot != nullptr ? slot->log_segment : 0;
}

Values values_of(HeapTuple tuple, TupleDesc description) {
  Values values{};
  std::array<bool, kColumns> nulls{};
  heap_deform_tuple(tuple, description, values.data(), nulls.data());
  return values;
}

std::string_view payload_of(const Values& values) {
  const char* payload = DatumGetPointer(values[kPayload]);
  return {VARDATA_ANY(payload), VARSIZE_ANY_EXHDR(payload)};
}

}  // namespace dsms::runtime::log_table
