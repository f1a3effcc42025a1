// Writers tell the worker where they have put records in the input log, which so needs no index. The notes of all
// databases go round one ring in shared memory. They are only a short cut: a worker that has lost some scans its log.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "pg/postgres.hpp"

namespace dsms::runtime {

// Pieces of one record that follow each other, at the same offset of pages that follow each other.
struct LogNote {
  uint64_t transaction;
  int64_t position;
  uint32_t first_piece;
  uint32_t pieces;
  Oid database;
  Oid file;  // the addresses hold until the table is rewritten, which gives it another
  uint32_t first_block;
  uint16_t offset;
  uint8_t table;
};

struct LogNoteRing {
  uint64_t last;  // notes are numbered from 1
  std::array<LogNote, 16384> notes;
};

// Before the writer's transaction ends.
void leave_note(const LogNote& note);
// Adds this database's notes since the last call. Returns false if some have been overwritten.
bool take_notes(std::vector<LogNote>& notes);

}  // namespace dsms::runtime
