// The tables of the input log, as their writers and their reader both know them.
#pragma once

#include <array>

#include "pg/postgres.hpp"

extern "C" {
#include <access/htup_details.h>
}

namespace dsms::runtime::log_table {

enum Column : uint8_t {
  kTransaction,
  kPosition,
  kWritten,
  kEarliest,
  kLatest,
  kRelation,
  kKind,
  kPiece,
  kPayload,
  kColumns
};

using Values = std::array<Datum, kColumns>;

// The other columns take 52 bytes, and the payload's header 4.
constexpr size_t kPieceBytes = MaxHeapTupleSize - MAXALIGN(SizeofHeapTupleHeader) - 56;

constexpr std::array kNames = {"unlogged_input_0", "logged_input_0", "unlogged_input_1", "logged_input_1"};

// A place in kNames.
constexpr uint8_t number_of(int segment, bool durable) { return 2 * segment + (durable ? 1 : 0); }
Oid relation_of(uint8_t number);

// The one that writers use.
int active_segment();

Values values_of(HeapTuple tuple, TupleDesc description);
std::string_view payload_of(const Values& values);

}  // namespace dsms::runtime::log_table
