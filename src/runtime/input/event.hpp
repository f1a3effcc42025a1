#pragma once

#include <deque>

#include "engine/data/time.hpp"
#include "runtime/input/archive.hpp"

namespace dsms::runtime {

// What the sequencer, or a query, hands to a query that reads it.
struct Event {
  // These values are stored.
  enum class Kind : uint8_t {
    // As in engine::Feed.
    kBegin = 1,
    kRows = 2,  // none is after `time`
    kClock = 3,
    kFinish = 4,
    kTableChange = 5,
    kTableReload = 6,
    kRestart = 7,    // with empty windows; `time` is the number of the run, `source` a stream that was reset
    kSubscribe = 8,  // `source` is a query that reads this one from here on
    kArchives = 9,   // rows that came before the restart
    kRouted = 10,    // those of a stream's rows that the query can use, if any, and then `clock`
  };

  enum class Rows : uint8_t {
    kChanges = 1,  // of a relation, or sent by nodes: these cannot be left out
    kOfStream = 2,
    kPackets = 3,
  };

  Kind kind = Kind::kClock;
  Oid source = InvalidOid;
  engine::Time time = 0;
  std::shared_ptr<const Chunk> chunk{};
  // The sequencer's order. A query's output has the number of the event that caused it.
  uint64_t sequence = 0;
  engine::Time sealed_at = 0;
  Rows rows_are = Rows::kChanges;
  std::vector<ArchiveCursor> archives{};
  engine::Time earliest = engine::kNever;  // of all rows, also those left out
  engine::Time clock = engine::kBeginning;

  bool has_rows() const { return kind == Kind::kRows || kind == Kind::kRouted; }
  bool has_packets() const { return rows_are == Rows::kPackets; }
  bool is_about_table() const { return kind == Kind::kTableChange || kind == Kind::kTableReload; }

  void persist(engine::Archive& archive) {
    archive(kind, source, time, sequence, sealed_at, rows_are, archives, earliest, clock);
    if (!archive.exchange(chunk != nullptr)) return;
    chunk = std::make_shared<const Chunk>(archive.exchange(chunk ? *chunk : Chunk()));
  }
};

// The events that a query has yet to take, in the sequencer's order.
class Inbox {
 public:
  bool empty() const { return entries_.empty(); }
  size_t bytes() const { return bytes_; }
  const Event& front() const { return entries_.front().event; }

  void add(const Event& event);
  void put_back(const Event& event);
  // Returns the bytes of the event.
  size_t pop();
  void for_each(const std::function<void(const Event&)>& visit) const;
  // Takes the rows out of the events that `drops` picks.
  void drop_rows(const std::function<bool(const Event&)>& drops);

  void persist(engine::Archive& archive) { archive(entries_, bytes_); }

 private:
  struct Entry {
    Event event;
    size_t bytes = 0;

    static Entry of(const Event& event) {
      return {event, sizeof(Entry) + (event.chunk ? event.chunk->rows.bytes() : 0)};
    }
    void persist(engine::Archive& archive) { archive(event, bytes); }
  };

  std::deque<Entry> entries_;
  size_t bytes_ = 0;
};

}  // namespace dsms::runtime
