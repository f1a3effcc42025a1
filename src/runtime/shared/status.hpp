// What a worker and backends tell each other through the board.
#pragma once

#include <map>

#include "engine/dataflow.hpp"
#include "engine/share/shared_work.hpp"
#include "runtime/shared/board.hpp"

namespace dsms::runtime {

struct StreamCounters {
  int64_t rows = 0;
  int64_t late = 0;
  int64_t set_aside = 0;
};

struct StreamStatus {
  Oid relation = InvalidOid;
  engine::Time clock = engine::kBeginning;
  bool finished = false;
  StreamCounters counters;
};

// A test of a stream's column that is made once for several queries.
struct SharedFilter {
  Oid stream = InvalidOid;
  int column = 0;
  uint64_t queries = 0;
};

// As in Pace.
struct PaceStatus {
  double cost = 0;
  double selectivity = 0;
  uint64_t peak_backlog_bytes = 0;
};

struct QueryStatus {
  Oid output = InvalidOid;
  std::string state = "running";
  std::string last_error;
  engine::Time position = engine::kBeginning;
  engine::Duration lag = 0;
  Oid waiting_for = InvalidOid;
  std::string waiting_for_node;
  int process = 0;  // that runs its dataflow
  uint64_t memory_bytes = 0;
  uint64_t backlog_bytes = 0;
  int64_t rows_written = 0;
  int64_t rows_rejected = 0;
  engine::Time last_instant = engine::kBeginning;  // as in Progress
  int64_t rewinds = 0;
  std::vector<engine::OperatorStatistics> operators;
  std::vector<SharedFilter> shared_filters;
  std::vector<engine::SharedWork> shared_work;
  PaceStatus pace;

  void persist(engine::Archive& archive) {
    archive(output, state, last_error, position, lag, waiting_for, waiting_for_node, process, memory_bytes,
            backlog_bytes, rows_written, rows_rejected, last_instant, rewinds, operators, shared_filters, shared_work,
            pace);
  }
};

struct SourceStatus {
  Oid stream = InvalidOid;
  std::string kind;
  std::string name;
  std::string filter;
  std::string state;
  std::string last_error;
  uint64_t packets = 0;
  uint64_t dropped = 0;
  uint64_t bytes_done = 0;
  uint64_t bytes_total = 0;

  void persist(engine::Archive& archive) {
    archive(stream, kind, name, filter, state, last_error, packets, dropped, bytes_done, bytes_total);
  }
};

struct Status {
  std::vector<StreamStatus> streams;
  std::vector<QueryStatus> queries;
  std::vector<SourceStatus> sources;
  std::map<std::string, uint64_t> bytes_by_node;

  void persist(engine::Archive& archive) { archive(streams, queries, sources, bytes_by_node); }
};

// Taking the request off the board cancels the replay.
struct ReplayRequest {
  uint64_t ticket = 0;
  std::string path;
  std::string filter;
  std::optional<double> speed;
  bool finish = true;

  void persist(engine::Archive& archive) { archive(ticket, path, filter, speed, finish); }
};

struct ReplayResult {
  uint64_t ticket = 0;
  int64_t packets = 0;
  int64_t set_aside = 0;
  std::vector<std::string> warnings;
  std::string sqlstate;  // empty if all went well
  std::string error;
  std::string hint;

  void persist(engine::Archive& archive) { archive(ticket, packets, set_aside, warnings, sqlstate, error, hint); }
};

}  // namespace dsms::runtime
