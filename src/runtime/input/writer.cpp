#include "runtime/input/writer.hpp"

#include <algorithm>
#include <map>

#include "pg/background.hpp"
#include "pg/catalog_age.hpp"
#include "pg/guard.hpp"
#include "pg/values.hpp"
#include "runtime/input/payload.hpp"
#include "runtime/shared/control.hpp"

extern "C" {
#include <access/xact.h>
#include <miscadmin.h>
}

namespace dsms::runtime {

namespace {

// Records of subtransactions that have ended wait for the commit, up to this many.
constexpr size_t kMostUnwritten = 1024;

struct Pending {
  RecordHeader header;
  SubTransactionId subtransaction = 0;
  std::optional<pg::StreamEntry> stream;
  std::unique_ptr<ChunkBuilder> rows;
  bool written = false;
};

// The builders of the last chunks, which save the next ones their look-ups and allocations.
class SpareBuilders {
 public:
  std::unique_ptr<ChunkBuilder> take(const std::vector<Chunk::Attribute>& attributes) {
    const auto fits = std::ranges::find(builders_, attributes, &ChunkBuilder::attributes);
    if (fits == builders_.end()) return std::make_unique<ChunkBuilder>(attributes);
    std::unique_ptr<ChunkBuilder> builder = std::move(*fits);
    builders_.erase(fits);
    return builder;
  }

  void keep(std::unique_ptr<ChunkBuilder> builder) {
    if (builder->attributes().size() > kMostColumns) return;
    builder->clear();
    if (builders_.size() == kMostBuilders) builders_.erase(builders_.begin());
    builders_.push_back(std::move(builder));
  }

 private:
  // An idle session keeps them, so they must be few and small.
  static constexpr size_t kMostBuilders = 4;
  static constexpr size_t kMostColumns = 64;

  std::vector<std::unique_ptr<ChunkBuilder>> builders_;
};

SpareBuilders spare_builders;
int64_t last_position = 0;

// The extension may have been dropped since the transaction logged something.
bool is_still_installed() {
  static uint64_t installed_at = 0;
  const uint64_t age = pg::catalog_age();
  if (installed_at != age && pg::is_installed()) installed_at = age;
  return installed_at == age;
}

// The clock of an arrival-time stream does not go by its rows.
bool moves_gate(const Pending& record) {
  return record.header.kind != RecordKind::kRows || record.stream->kind != pg::StreamKind::kArrivalTime;
}

class TransactionLog {
 public:
  bool empty() const { return records_.empty(); }
  void close_chunks() { open_.clear(); }

  // The record that takes the relation's next row.
  Pending& open(RecordKind kind, Oid relation, const std::vector<Chunk::Attribute>& attributes) {
    Pending* record = find_open(relation);
    if (record != nullptr && !record->rows->full()) return *record;
    close_for(relation);
    return open_with(kind, relation, spare_builders.take(attributes));
  }

  // Before another record is opened for the relation.
  void close_for(Oid relation) {
    if (Pending* record = find_open(relation)) write(*record);
  }

  Pending& open_with(RecordKind kind, Oid relation, std::unique_ptr<ChunkBuilder> rows) {
    Pending& record = add(kind, relation);
    record.rows = std::move(rows);
    open_[relation] = records_.size() - 1;
    return record;
  }

  Pending& add_control(RecordKind kind, Oid relation) {
    close_chunks();
    controls_.push_back(records_.size());
    return add(kind, relation);
  }

  StreamClock own_gate(const pg::StreamEntry& stream) const {
    StreamClock gate = read_gate(stream.relation);
    for (const size_t index : controls_) {
      if (records_[index].header.relation == stream.relation) apply_to_clock(gate, stream, records_[index].header, 0);
    }
    return gate;
  }

  engine::Time latest_own_row(Oid stream) const {
    engine::Time latest = engine::kBeginning;
    for (const Pending& record : records_) {
      if (record.header.relation != stream) continue;
      if (record.header.kind == RecordKind::kReset) latest = engine::kBeginning;
      if (record.header.kind == RecordKind::kRows) latest = std::max(latest, record.header.latest);
    }
    return latest;
  }

  bool has_control(RecordKind kind, Oid relation) const {
    return std::ranges::any_of(controls_, [&](size_t index) {
      return records_[index].header.kind == kind && records_[index].header.relation == relation;
    });
  }

  void before_commit(bool prepare) {
    if (empty() || !is_still_installed()) return;
    if (std::ranges::any_of(records_, [](const Pending& record) { return record.stream.has_value(); }))
      yield_to_worker();
    check_admissions();
    if (prepare || unwritten_ == 0) add(prepare ? RecordKind::kPrepare : RecordKind::kCommit, InvalidOid);
    for (Pending& record : records_) write(record);
  }

  void after_commit() const {
    for (const Pending& record : records_) {
      if (record.stream && moves_gate(record)) move_gate(*record.stream, record.header);
    }
    const auto is_urgent = [](const Pending& record) {
      return record.header.kind != RecordKind::kRows && record.header.kind != RecordKind::kCommit;
    };
    std::ranges::any_of(records_, is_urgent) ? wake_worker() : wake_worker_for_rows();
  }

  void before_subcommit(SubTransactionId subtransaction) {
    if (unwritten_ <= kMostUnwritten) return;
    close_chunks();
    for (size_t i = first_of(subtransaction); i < records_.size(); ++i) write(records_[i]);
  }

  void after_subcommit(SubTransactionId subtransaction, SubTransactionId parent) {
    for (size_t i = first_of(subtransaction); i < records_.size(); ++i) records_[i].subtransaction = parent;
  }

  void after_subabort(SubTransactionId subtransaction) {
    const size_t kept = first_of(subtransaction);
    for (; records_.size() > kept; records_.pop_back()) unwritten_ -= records_.back().written ? 0 : 1;
    while (!controls_.empty() && controls_.back() >= kept) controls_.pop_back();
    std::erase_if(open_, [&](const auto& open) { return open.second >= kept; });
  }

 private:
  Pending* find_open(Oid relation) {
    const auto found = open_.find(relation);
    if (found == open_.end()) return nullptr;
    Pending& record = records_[found->second];
    return record.subtransaction == GetCurrentSubTransactionId() ? &record : nullptr;
  }

  Pending& add(RecordKind kind, Oid relation) {
    pg::call(PreventCommandIfReadOnly, "a change to a stream or continuous query");
    Pending& record = records_.emplace_back();
    record.header = {.kind = kind, .relation = relation, .position = ++last_position};
    record.subtransaction = GetCurrentSubTransactionId();
    ++unwritten_;
    return record;
  }

  size_t first_of(SubTransactionId subtransaction) const {
    size_t first = records_.size();
    while (first > 0 && records_[first - 1].subtransaction >= subtransaction) --first;
    return first;
  }

  void write(Pending& record) {
    if (record.written) return;
    const bool durable = record.header.kind != RecordKind::kRows || !record.stream || record.stream->durable;
    if (record.rows) encode_payload(*record.rows, payload_);
    append_record(record.header, record.rows ? payload_ : std::string_view(), durable);
    record.written = true;
    --unwritten_;
    if (!record.rows) return;
    open_.erase(record.header.relation);
    spare_builders.keep(std::move(record.rows));
  }

  // Other transactions may have moved the clocks since the rows were inserted.
  void check_admissions() const {
    std::map<Oid, StreamClock> gates;
    const engine::Time now = pg::now();
    for (const Pending& record : records_) {
      if (!record.stream) continue;
      const auto [gate, is_new] = gates.try_emplace(record.header.relation);
      if (is_new) gate->second = read_gate(record.header.relation);
      if (record.header.kind == RecordKind::kRows) {
        check_admission(gate->second, *record.stream, record.header.earliest, now);
      } else {
        apply_to_clock(gate->second, *record.stream, record.header, now);
      }
    }
  }

  std::vector<Pending> records_;
  std::vector<size_t> controls_;
  std::map<Oid, size_t> open_;
  size_t unwritten_ = 0;
  std::string payload_;
};

TransactionLog current;

void on_transaction(XactEvent event, void* /*argument*/) {
  if (current.empty()) return;
  pg::entry([&] {
    if (event == XACT_EVENT_PRE_COMMIT || event == XACT_EVENT_PRE_PREPARE) {
      current.before_commit(event == XACT_EVENT_PRE_PREPARE);
      return;
    }
    if (event == XACT_EVENT_COMMIT) current.after_commit();
    current = {};
  });
}

void on_subtransaction(SubXactEvent event, SubTransactionId self, SubTransactionId parent, void* /*argument*/) {
  if (current.empty()) return;
  pg::entry([&] {
    if (event == SUBXACT_EVENT_PRE_COMMIT_SUB) current.before_subcommit(self);
    if (event == SUBXACT_EVENT_COMMIT_SUB) current.after_subcommit(self, parent);
    if (event == SUBXACT_EVENT_ABORT_SUB) current.after_subabort(self);
  });
}

TransactionLog& transaction_log() {
  static bool registered = false;
  if (!registered) {
    pg::call(RegisterXactCallback, on_transaction, nullptr);
    pg::call(RegisterSubXactCallback, on_subtransaction, nullptr);
    registered = true;
  }
  return current;
}

void add_row(Pending& record, const Addition& row) {
  pg::call([&] { record.rows->add(row.values, row.nulls, row.places, row.weight); });
}

}  // namespace

GatheredRows gather_rows(const std::vector<Chunk::Attribute>& attributes) { return {spare_builders.take(attributes)}; }

void log_stream_rows(const pg::StreamEntry& stream, GatheredRows& rows) {
  TransactionLog& log = transaction_log();
  log.close_for(stream.relation);
  Pending& record = log.open_with(RecordKind::kRows, stream.relation, std::move(rows.builder));
  record.stream = stream;
  record.header.earliest = rows.earliest;
  record.header.latest = rows.latest;
  if (record.rows->full()) log.close_for(stream.relation);
}

void log_stream_row(const pg::StreamEntry& stream, const std::vector<Chunk::Attribute>& attributes, const Addition& row,
                    engine::Time time) {
  Pending& record = transaction_log().open(RecordKind::kRows, stream.relation, attributes);
  if (!record.stream) record.stream = stream;
  add_row(record, row);
  record.header.earliest = std::min(record.header.earliest, time);
  record.header.latest = std::max(record.header.latest, time);
}

void log_table_change(Oid table, const std::vector<Chunk::Attribute>& attributes, const Addition& row) {
  add_row(transaction_log().open(RecordKind::kTableChange, table, attributes), row);
}

void log_node_news(Oid query, std::string_view news) {
  const pg::Value bytes = pg::AsBytes{news};
  add_row(transaction_log().open(RecordKind::kNodeNews, query, {{1, bytes.type}}), {&bytes.datum, &bytes.is_null, {0}});
}

void log_stream_control(const pg::StreamEntry& stream, RecordKind kind, engine::Time time) {
  Pending& record = transaction_log().add_control(kind, stream.relation);
  record.stream = stream;
  record.header.latest = time;
}

void log_event(RecordKind kind, Oid relation, engine::Time time) {
  transaction_log().add_control(kind, relation).header.latest = time;
}

StreamClock own_gate(const pg::StreamEntry& stream) { return current.own_gate(stream); }

engine::Time latest_own_row(Oid stream) { return current.latest_own_row(stream); }

bool sends_capture(Oid stream) { return current.has_control(RecordKind::kCapture, stream); }

bool has_logged() { return !current.empty(); }

void close_chunks() { current.close_chunks(); }

}  // namespace dsms::runtime
