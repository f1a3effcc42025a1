#include "runtime/output/tuple_former.hpp"

#include <sys/socket.h>

#include <algorithm>

extern "C" {
#include <access/htup_details.h>
#include <access/tableam.h>
#include <utils/inet.h>
#include <utils/rel.h>
}

namespace dsms::runtime {

namespace {

using engine::Storage;

char* aligned(char* place, size_t alignment) { return reinterpret_cast<char*>(TYPEALIGN(alignment, place)); }

template <typename T>
char* put_number(char* place, T value) {
  std::memcpy(place, &value, sizeof value);
  return place + sizeof value;
}

}  // namespace

bool TupleFormer::suits(Relation table, const engine::Batch& rows) {
  for (size_t i = 0; i < rows.width(); ++i) {
    const FormData_pg_attribute& column = *TupleDescAttr(RelationGetDescr(table), i);
    const bool is_widened_float = rows.storage(i) == Storage::kFloat64 && column.attlen != sizeof(double);
    if (column.attbyval ? is_widened_float : column.attlen != -1) return false;
  }
  return table->rd_tableam == GetHeapamTableAmRoutine();
}

TupleFormer::TupleFormer(TupleDesc columns, const engine::Batch& rows)
    : most_bytes_(MAXALIGN(SizeofHeapTupleHeader + BITMAPLEN(rows.width()))) {
  for (size_t i = 0; i < rows.width(); ++i) {
    const FormData_pg_attribute& column = *TupleDescAttr(columns, i);
    const auto [values, places] = rows.ungathered(i);
    const auto alignment = static_cast<uint8_t>(att_align_nominal(1, column.attalign));
    attributes_.push_back({values, places, column.attlen, alignment, column.attstorage != TYPSTORAGE_PLAIN});
    if (values->nulls() != nullptr) nullable_.push_back(attributes_.back());
    if (values->storage() == Storage::kBytes) strings_.push_back(attributes_.back());
    most_bytes_ += alignment - 1 + (column.attbyval ? column.attlen : sizeof(inet));
  }
}

// Of a value of variable length.
[[gnu::always_inline]] inline char* TupleFormer::put_header(const Attribute& attribute, char* place, size_t length) {
  if (attribute.may_be_short && length + VARHDRSZ_SHORT <= VARATT_SHORT_MAX) {
    SET_VARSIZE_SHORT(place, length + VARHDRSZ_SHORT);
    return place + VARHDRSZ_SHORT;
  }
  place = aligned(place, attribute.alignment);
  SET_VARSIZE(place, length + VARHDRSZ);
  return place + VARHDRSZ;
}

[[gnu::always_inline]] inline char* TupleFormer::put(const Attribute& attribute, char* place, size_t row) {
  const engine::Column& values = *attribute.values;
  if (values.storage() == Storage::kBytes) {
    const engine::Bytes payload = values.values<engine::Bytes>()[row];
    return std::copy(payload.begin(), payload.end(), put_header(attribute, place, payload.size()));
  }
  if (values.storage() == Storage::kInet) {
    const engine::Inet& value = values.values<engine::Inet>()[row];
    inet_struct address{
        static_cast<uint8_t>(value.version == 4 ? PGSQL_AF_INET : PGSQL_AF_INET6), value.prefix_length, {}};
    std::memcpy(address.ipaddr, value.address.data(), sizeof address.ipaddr);
    // The versions come mixed, so all bytes are copied. Those beyond an IPv4 address are zero, and have room.
    const size_t length = offsetof(inet_struct, ipaddr) + 4 + (value.version - 4) * 6;
    char* const payload = put_header(attribute, place, length);
    std::memcpy(payload, &address, sizeof address);
    return payload + length;
  }
  place = aligned(place, attribute.alignment);
  if (values.storage() == Storage::kBool) return put_number(place, values.values<engine::Bool>()[row] != 0);
  if (attribute.length == sizeof(int64_t)) return put_number(place, values.values<int64_t>()[row]);
  const int32_t value = values.values<int32_t>()[row];
  if (attribute.length == sizeof(int32_t)) return put_number(place, value);
  return attribute.length == 1 ? put_number(place, static_cast<char>(value))
                               : put_number(place, static_cast<int16_t>(value));
}

size_t TupleFormer::most_bytes(size_t row) const {
  size_t bytes = most_bytes_;
  for (const Attribute& string : strings_) bytes += string.values->values<engine::Bytes>()[string.place_of(row)].size();
  return bytes;
}

HeapTuple TupleFormer::form(size_t row, MemoryContext memory) const {
  auto* tuple = static_cast<HeapTuple>(MemoryContextAlloc(memory, HEAPTUPLESIZE + most_bytes(row)));
  *tuple = {};
  tuple->t_data = reinterpret_cast<HeapTupleHeader>(reinterpret_cast<char*>(tuple) + HEAPTUPLESIZE);
  tuple->t_len = form(row, tuple->t_data);
  ItemPointerSetInvalid(&tuple->t_self);
  return tuple;
}

size_t TupleFormer::form(size_t row, HeapTupleHeader header) const {
  const bool has_nulls = std::ranges::any_of(nullable_, [row](const Attribute& column) { return column.is_null(row); });
  char* const start = reinterpret_cast<char*>(header);
  // Padding must be zero, so that it cannot be taken for the header of a short value.
  std::memset(start, 0, most_bytes(row));
  ItemPointerSetInvalid(&header->t_ctid);
  HeapTupleHeaderSetNatts(header, attributes_.size());
  header->t_hoff = MAXALIGN(SizeofHeapTupleHeader + (has_nulls ? BITMAPLEN(attributes_.size()) : 0));

  uint16 flags = has_nulls ? HEAP_HASNULL : 0;
  char* place = start + header->t_hoff;
  size_t number = 0;
  for (const Attribute& attribute : attributes_) {
    const size_t i = number++;
    if (has_nulls) {
      if (attribute.is_null(row)) continue;
      header->t_bits[i / 8] |= 1 << i % 8;
    }
    if (attribute.length < 0) flags |= HEAP_HASVARWIDTH;
    place = put(attribute, place, attribute.place_of(row));
  }
  header->t_infomask = flags;
  return place - start;
}

}  // namespace dsms::runtime
