// The input log: ordinary tables, to which writers add records in their own transactions and which the worker reads
// by snapshot. There are two segments, so that one can be truncated while the other is written, and each has a logged
// and an unlogged table. A large record is cut into pieces that fill a page each, which is quicker than TOAST.
#pragma once

#include "engine/data/time.hpp"
#include "runtime/input/payload.hpp"

struct SnapshotData;

namespace dsms::runtime {

// These values are stored.
enum class RecordKind : uint8_t {
  kRows = 1,
  kAdvance = 2,
  kFinish = 3,
  kReset = 4,
  kTableChange = 5,
  kTableReload = 6,  // the table changed in a way that no row trigger sees
  kRegister = 7,     // the query starts here, or anew
  kResume = 8,
  kCatalog = 9,  // some other definition or option changed
  kCommit = 10,  // only marks when the transaction ended
  kPrepare = 11,
  kRecheck = 12,   // a right or an object that some query needs may have changed
  kNodeNews = 13,  // for a query that reads a spread stream
  kCapture = 14,   // the transaction's later rows for this stream are the packets of a capture, in order
};

struct RecordHeader {
  RecordKind kind = RecordKind::kCommit;
  Oid relation = InvalidOid;
  int64_t position = 0;  // in its transaction; no other record of that has it, even one that was rolled back
  // The rows' times, or in `latest` the time of an advance or a registration's `since`.
  engine::Time earliest = engine::kNever;
  engine::Time latest = engine::kBeginning;

  bool is_about_table() const { return kind == RecordKind::kTableChange || kind == RecordKind::kTableReload; }
};

// Where a piece of a record lies, for as long as the reader's lock keeps the table from being rewritten.
struct PieceAddress {
  Oid table = InvalidOid;
  uint32_t block = 0;
  uint16_t offset = 0;
};

struct Record : RecordHeader {
  uint64_t transaction = 0;
  uint64_t written = 0;
  // A small payload is read with the record, and any other only when it is needed.
  std::string payload;
  std::vector<PieceAddress> pieces;

  // In the transaction that read the record.
  Chunk chunk(const ColumnFilter& is_wanted = nullptr) const;
};

// The transactions that have been read.
struct LogPosition {
  uint64_t limit = 0;
  std::vector<uint64_t> running;  // those below the limit that have not

  static LogPosition of(const SnapshotData* snapshot);
  bool covers(uint64_t transaction) const;
  void persist(engine::Archive& archive) { archive(limit, running); }
};

void append_record(const RecordHeader& header, std::string_view payload, bool durable);

}  // namespace dsms::runtime
