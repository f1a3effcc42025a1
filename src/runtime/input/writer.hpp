// What this transaction adds to the input log. Rows gather in memory, and are written in chunks as they fill and at
// commit, so that many small statements cost little more than one large one.
#pragma once

#include "runtime/input/gate.hpp"

namespace dsms::runtime {

struct Addition {
  const Datum* values;
  const bool* nulls;
  const std::vector<int>& places;  // as for ChunkBuilder
  engine::Weight weight = 1;
};

// Rows that a writer gathers by itself, and hands over when they are full or at their end.
struct GatheredRows {
  std::unique_ptr<ChunkBuilder> builder;
  engine::Time earliest = engine::kNever;
  engine::Time latest = engine::kBeginning;
};

GatheredRows gather_rows(const std::vector<Chunk::Attribute>& attributes);
void log_stream_rows(const pg::StreamEntry& stream, GatheredRows& rows);
void log_stream_row(const pg::StreamEntry& stream, const std::vector<Chunk::Attribute>& attributes, const Addition& row,
                    engine::Time time);
void log_table_change(Oid table, const std::vector<Chunk::Attribute>& attributes, const Addition& row);
void log_node_news(Oid query, std::string_view news);
// An advance, a finish or a reset.
void log_stream_control(const pg::StreamEntry& stream, RecordKind kind, engine::Time time = engine::kBeginning);
void log_event(RecordKind kind, Oid relation = InvalidOid, engine::Time time = engine::kBeginning);

// The stream's gate, as this transaction's own advances, finishes and resets leave it.
StreamClock own_gate(const pg::StreamEntry& stream);
// The greatest time among this transaction's rows for the stream since it last reset that, or kBeginning.
engine::Time latest_own_row(Oid stream);
// Whether this transaction has logged a kCapture for the stream.
bool sends_capture(Oid stream);

// Whether this transaction has logged anything.
bool has_logged();
// Later rows start new chunks, since their columns may differ.
void close_chunks();

}  // namespace dsms::runtime
