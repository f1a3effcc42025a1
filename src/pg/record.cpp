#include "pg/record.hpp"

extern "C" {
#include <access/htup_details.h>
#include <catalog/pg_type.h>
#include <common/hashfn.h>
#include <funcapi.h>
#include <libpq/pqformat.h>
#include <miscadmin.h>
#include <utils/array.h>
#include <utils/datum.h>
#include <utils/typcache.h>
}

namespace dsms::pg {

namespace {

struct Row {
  TupleDesc columns;
  Datum* values;
  bool* nulls;
};

Row empty_row(TupleDesc columns) {
  return {columns, static_cast<Datum*>(palloc(columns->natts * sizeof(Datum))),
          static_cast<bool*>(palloc(columns->natts * sizeof(bool)))};
}

Row take_apart(Datum record) {
  HeapTupleData tuple{};
  tuple.t_data = DatumGetHeapTupleHeader(record);
  tuple.t_len = HeapTupleHeaderGetDatumLength(tuple.t_data);
  const Row row = empty_row(
      lookup_rowtype_tupdesc_copy(HeapTupleHeaderGetTypeId(tuple.t_data), HeapTupleHeaderGetTypMod(tuple.t_data)));
  heap_deform_tuple(&tuple, row.columns, row.values, row.nulls);
  return row;
}

void write_record(StringInfo output, Datum record) {
  check_stack_depth();
  const Row row = take_apart(record);
  int count = 0;
  for (int i = 0; i < row.columns->natts; ++i) count += TupleDescAttr(row.columns, i)->attisdropped ? 0 : 1;
  pq_sendint32(output, count);
  for (int i = 0; i < row.columns->natts; ++i) {
    const FormData_pg_attribute& column = *TupleDescAttr(row.columns, i);
    if (column.attisdropped) continue;
    appendBinaryStringInfo(output, NameStr(column.attname), static_cast<int>(strlen(NameStr(column.attname))) + 1);
    pq_sendint32(output, column.atttypid);
    pq_sendint32(output, column.atttypmod);
    pq_sendint32(output, column.attcollation);
    const bool nested = column.atttypid == RECORDOID && !row.nulls[i];
    pq_sendbyte(output, nested);
    if (nested) {
      write_record(output, row.values[i]);
      continue;
    }
    const auto size = static_cast<int>(datumEstimateSpace(row.values[i], row.nulls[i], column.attbyval, column.attlen));
    enlargeStringInfo(output, size);
    char* end = output->data + output->len;
    datumSerialize(row.values[i], row.nulls[i], column.attbyval, column.attlen, &end);
    output->len += size;
  }
}

Datum read_record(StringInfo input) {
  check_stack_depth();
  const auto number = [&] { return pq_getmsgint(input, sizeof(uint32)); };
  const Row row = empty_row(CreateTemplateTupleDesc(static_cast<int>(number())));
  for (int i = 0; i < row.columns->natts; ++i) {
    const char* name = pq_getmsgrawstring(input);
    const Oid type = number();
    TupleDescInitEntry(row.columns, static_cast<AttrNumber>(i + 1), name, type, static_cast<int32>(number()), 0);
    TupleDescInitEntryCollation(row.columns, static_cast<AttrNumber>(i + 1), number());
    if (pq_getmsgbyte(input) != 0) {
      row.values[i] = read_record(input);
      row.nulls[i] = false;
      continue;
    }
    char* next = input->data + input->cursor;
    row.values[i] = datumRestore(&next, &row.nulls[i]);
    input->cursor = static_cast<int>(next - input->data);
  }
  return HeapTupleGetDatum(heap_form_tuple(BlessTupleDesc(row.columns), row.values, row.nulls));
}

}  // namespace

std::string_view pack_record(Datum record) {
  StringInfo output = makeStringInfo();
  write_record(output, record);
  return {output->data, static_cast<size_t>(output->len)};
}

Datum unpack_record(std::string_view packed) {
  StringInfoData input{const_cast<char*>(packed.data()), static_cast<int>(packed.size()), 0, 0};
  return read_record(&input);
}

uint64_t hash_any_record(Datum record) {
  const Row row = take_apart(record);
  uint64_t hash = 0;
  for (int i = 0; i < row.columns->natts; ++i) {
    if (row.nulls[i]) continue;
    const FormData_pg_attribute& column = *TupleDescAttr(row.columns, i);
    TypeCacheEntry* type = lookup_type_cache(column.atttypid, TYPECACHE_HASH_PROC_FINFO);
    if (!OidIsValid(type->hash_proc)) continue;
    const Datum part = FunctionCall1Coll(&type->hash_proc_finfo, column.attcollation, row.values[i]);
    hash = hash_combine64(hash, DatumGetUInt32(part));
  }
  return hash;
}

}  // namespace dsms::pg
