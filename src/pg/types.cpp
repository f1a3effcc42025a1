#include "pg/types.hpp"

#include <sys/socket.h>

#include <algorithm>
#include <array>

#include "pg/lasting_context.hpp"
#include "pg/record.hpp"

extern "C" {
#include <access/nbtree.h>
#include <catalog/pg_collation.h>
#include <catalog/pg_type.h>
#include <utils/inet.h>
#include <utils/lsyscache.h>
#include <utils/memutils.h>
#include <utils/typcache.h>
}

namespace dsms::pg {

using engine::Bytes;
using engine::Storage;

namespace {

constexpr size_t kMacBytes = sizeof(macaddr);

template <typename T>
T read(const void* address) {
  T value;
  std::memcpy(&value, address, sizeof value);
  return value;
}

int64_t mac_number(Datum value) {
  const auto* bytes = reinterpret_cast<const uint8_t*>(DatumGetPointer(value));
  int64_t number = 0;
  for (size_t i = 0; i < kMacBytes; ++i) number = number << 8 | bytes[i];
  return number;
}

Datum mac_datum(int64_t number) {
  auto* bytes = static_cast<uint8_t*>(palloc(kMacBytes));
  for (size_t i = kMacBytes; i-- > 0; number >>= 8) bytes[i] = static_cast<uint8_t>(number);
  return PointerGetDatum(bytes);
}

engine::Inet inet_value(Datum value) {
  inet* address = DatumGetInetPP(value);
  engine::Inet result{{}, static_cast<uint8_t>(ip_family(address) == PGSQL_AF_INET ? 4 : 6), ip_bits(address)};
  std::memcpy(result.address.data(), ip_addr(address), ip_addrsize(address));
  return result;
}

Datum inet_datum(const engine::Inet& value) {
  auto* address = static_cast<inet*>(palloc0(sizeof(inet)));
  SET_VARSIZE(address, sizeof(inet));
  ip_family(address) = value.version == 4 ? PGSQL_AF_INET : PGSQL_AF_INET6;
  ip_bits(address) = value.prefix_length;
  std::memcpy(ip_addr(address), value.address.data(), value.address.size());
  SET_INET_VARSIZE(address);
  return InetPGetDatum(address);
}

// An aligned copy with room for a header, and a zero after it.
char* copy_of(Bytes bytes, size_t header) {
  auto* copy = static_cast<char*>(palloc(header + bytes.size() + 1));
  *std::copy(bytes.begin(), bytes.end(), copy + header) = '\0';
  return copy;
}

// Calls a type's support functions on values in columns. They keep their caches for as long as this lives.
class SupportFunctions {
 public:
  SupportFunctions(Oid type, Oid collation) : converter_(type), collation_(collation) {
    scratch_ = call([&] { return AllocSetContextCreate(memory_.get(), "dsms values", ALLOCSET_SMALL_SIZES); });
  }

  FmgrInfo* prepare(Oid function) const {
    return call([&] {
      auto* info = static_cast<FmgrInfo*>(MemoryContextAlloc(memory_.get(), sizeof(FmgrInfo)));
      fmgr_info_cxt(function, info, memory_.get());
      return info;
    });
  }

  // `body` gets the value and the collation. What it allocates lasts until the next call.
  template <typename Body>
  auto with_datum(const void* value, Body body) const {
    return call([&] {
      MemoryContextReset(scratch_);
      MemoryContext previous = MemoryContextSwitchTo(scratch_);
      const auto result = body(converter_.load(value), collation_);
      MemoryContextSwitchTo(previous);
      return result;
    });
  }

  Datum apply(FmgrInfo* function, const void* left, const void* right) const {
    return with_datum(left, [&](Datum first, Oid collation) {
      return FunctionCall2Coll(function, collation, first, converter_.load(right));
    });
  }

 private:
  Converter converter_;
  Oid collation_;
  LastingContext memory_ = make_lasting_context();
  MemoryContext scratch_;
};

class HostEquality final : public engine::Equality {
 public:
  HostEquality(const TypeCacheEntry& type, Oid collation)
      : functions_(type.type_id, collation),
        is_record_(type.type_id == RECORDOID),
        equal_(functions_.prepare(call(get_opcode, type.eq_opr))),
        hash_(OidIsValid(type.hash_proc) ? functions_.prepare(type.hash_proc) : nullptr) {}

  uint64_t hash(const void* value) const override {
    return functions_.with_datum(value, [&](Datum datum, Oid collation) -> uint64_t {
      if (is_record_) return hash_any_record(datum);
      return hash_ == nullptr ? 0 : DatumGetUInt32(FunctionCall1Coll(hash_, collation, datum));
    });
  }

  bool equal(const void* left, const void* right) const override {
    return DatumGetBool(functions_.apply(equal_, left, right));
  }

 private:
  SupportFunctions functions_;
  bool is_record_;
  FmgrInfo* equal_;
  FmgrInfo* hash_;
};

class HostOrdering final : public engine::Ordering {
 public:
  HostOrdering(const TypeCacheEntry& type, Oid collation)
      : functions_(type.type_id, collation), compare_(functions_.prepare(type.cmp_proc)) {}

  int compare(const void* left, const void* right) const override {
    return DatumGetInt32(functions_.apply(compare_, left, right));
  }

 private:
  SupportFunctions functions_;
  FmgrInfo* compare_;
};

bool sorts_as_stored(Oid type, Oid collation) {
  constexpr std::array<Oid, 16> kTypes = {BOOLOID,    INT2OID,  INT4OID,      INT8OID,        FLOAT4OID, FLOAT8OID,
                                          DATEOID,    TIMEOID,  TIMESTAMPOID, TIMESTAMPTZOID, INETOID,   CIDROID,
                                          MACADDROID, BYTEAOID, UUIDOID,      MONEYOID};
  if (type == TEXTOID || type == VARCHAROID) return collation == C_COLLATION_OID;
  return std::ranges::find(kTypes, type) != kTypes.end();
}

bool equal_values_are_identical(const TypeCacheEntry& type, Oid collation) {
  // The catalog may say so of these too, but 'a' equals 'a ', and a day equals 24 hours.
  if (type.type_id == BPCHAROID || type.type_id == INTERVALOID || !OidIsValid(type.btree_opf)) return false;
  const Oid test = get_opfamily_proc(type.btree_opf, type.btree_opintype, type.btree_opintype, BTEQUALIMAGE_PROC);
  return OidIsValid(test) && DatumGetBool(OidFunctionCall1Coll(test, collation, ObjectIdGetDatum(type.btree_opintype)));
}

}  // namespace

engine::Type engine_type(const engine::SqlType& type) {
  engine::Type result{Converter(type.oid).storage(), type};
  const Oid base = call(getBaseType, type.oid);
  const Oid collation = OidIsValid(type.collation) ? type.collation : call(get_typcollation, base);
  if (sorts_as_stored(base, collation)) return result;

  const TypeCacheEntry& entry = *call(
      lookup_type_cache, base, TYPECACHE_EQ_OPR | TYPECACHE_CMP_PROC | TYPECACHE_HASH_PROC | TYPECACHE_BTREE_OPFAMILY);
  if (OidIsValid(entry.eq_opr) && !call(equal_values_are_identical, entry, collation)) {
    result.equality = std::make_shared<HostEquality>(entry, collation);
  }
  if (OidIsValid(entry.cmp_proc)) result.ordering = std::make_shared<HostOrdering>(entry, collation);
  return result;
}

Converter::Converter(Oid type) {
  const Oid base = call(getBaseType, type);
  bool by_value = false;
  call(get_typlenbyval, base, &length_, &by_value);
  form_ = form_of(base, length_, by_value);
  storage_ = storage_of(form_);
}

Converter::Form Converter::form_of(Oid type, int16 length, bool by_value) {
  switch (type) {
    case BOOLOID: return Form::kBool;
    case FLOAT4OID: return Form::kFloat4;
    case FLOAT8OID: return Form::kFloat8;
    case MACADDROID: return Form::kMacaddr;
    case INETOID:
    case CIDROID: return Form::kInet;
    case RECORDOID: return Form::kRecord;
    default: break;
  }
  if (length < 0) return length == -1 ? Form::kVarlena : Form::kCString;
  if (!by_value) return Form::kFixed;
  if (length <= 2) return length == 1 ? Form::kInt8 : Form::kInt16;
  return length == 4 ? Form::kInt32 : Form::kInt64;
}

Storage Converter::storage_of(Form form) {
  switch (form) {
    case Form::kBool: return Storage::kBool;
    case Form::kInt8:
    case Form::kInt16:
    case Form::kInt32: return Storage::kInt32;
    case Form::kInt64:
    case Form::kMacaddr: return Storage::kInt64;
    case Form::kFloat4:
    case Form::kFloat8: return Storage::kFloat64;
    case Form::kInet: return Storage::kInet;
    default: return Storage::kBytes;
  }
}

void Converter::store(Datum value, bool is_null, engine::Column& column, size_t row) const {
  if (is_null) return column.set_null(row);
  switch (form_) {
    case Form::kBool: return column.set<engine::Bool>(row, DatumGetBool(value));
    case Form::kInt8: return column.set<int32_t>(row, DatumGetUInt8(value));
    case Form::kInt16: return column.set<int32_t>(row, DatumGetInt16(value));
    case Form::kInt32: return column.set<int32_t>(row, DatumGetInt32(value));
    case Form::kInt64: return column.set<int64_t>(row, DatumGetInt64(value));
    case Form::kFloat4: return column.set<double>(row, DatumGetFloat4(value));
    case Form::kFloat8: return column.set<double>(row, DatumGetFloat8(value));
    case Form::kMacaddr: return column.set(row, mac_number(value));
    case Form::kInet: return column.set(row, inet_value(value));
    case Form::kFixed: return column.set(row, Bytes(DatumGetPointer(value), length_));
    case Form::kCString: return column.set(row, Bytes(DatumGetCString(value)));
    case Form::kRecord: return column.set(row, pack_record(value));
    case Form::kVarlena: break;
  }
  varlena* plain = PG_DETOAST_DATUM_PACKED(value);
  column.set(row, Bytes(VARDATA_ANY(plain), VARSIZE_ANY_EXHDR(plain)));
  if (PointerGetDatum(plain) != value) pfree(plain);
}

Datum Converter::load(const void* value) const {
  switch (form_) {
    case Form::kBool: return BoolGetDatum(read<engine::Bool>(value) != 0);
    case Form::kInt8: return CharGetDatum(static_cast<char>(read<int32_t>(value)));
    case Form::kInt16:
    case Form::kInt32: return Int32GetDatum(read<int32_t>(value));
    case Form::kInt64: return Int64GetDatum(read<int64_t>(value));
    case Form::kFloat4: return Float4GetDatum(static_cast<float>(read<double>(value)));
    case Form::kFloat8: return Float8GetDatum(read<double>(value));
    case Form::kMacaddr: return mac_datum(read<int64_t>(value));
    case Form::kInet: return inet_datum(read<engine::Inet>(value));
    case Form::kFixed:
    case Form::kCString: return PointerGetDatum(copy_of(read<Bytes>(value), 0));
    case Form::kRecord: return unpack_record(read<Bytes>(value));
    case Form::kVarlena: break;
  }
  const auto payload = read<Bytes>(value);
  char* copy = copy_of(payload, VARHDRSZ);
  SET_VARSIZE(copy, VARHDRSZ + payload.size());
  return PointerGetDatum(copy);
}

}  // namespace dsms::pg
