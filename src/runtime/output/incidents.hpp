// Nothing is lost in silence: these are the rows of dsms.rejected_rows and dsms.gaps.
#pragma once

#include "engine/data/time.hpp"
#include "runtime/chunk.hpp"

namespace dsms::runtime {

struct RejectedRow {
  engine::Time time = 0;
  std::string sqlstate;
  std::string error;
  std::string json;  // empty for rows that are only counted
  int64_t count = 1;

  void persist(engine::Archive& archive) { archive(time, sqlstate, error, json, count); }
};

// Each value as its text, which needs no code of any user's. Empty for a row of over 64 MB.
std::string row_as_json(const engine::Batch& batch, size_t row, const std::vector<std::string>& names,
                        const std::vector<Oid>& types);

// With `sample`, only the relation's newest rejected rows are kept.
void record_rejected(Oid relation, const std::vector<RejectedRow>& rows, bool sample);
constexpr size_t kRejectedSample = 1000;

struct Gap {
  engine::Time from = engine::kBeginning;
  engine::Time to = engine::kNever;  // until `end_gaps`
  std::string reason;
  std::optional<int64_t> rows_lost;

  void persist(engine::Archive& archive) { archive(from, to, reason, rows_lost); }
};

// The one reason for a gap that loses no input.
constexpr const char* kSkipped = "skipped instants in which nothing changed";

// The gaps that end after `time`, and lost input.
std::vector<Gap> losses_after(const std::vector<Oid>& relations, engine::Time time);

// The loss of these rows of a stream.
Gap gap_of(const Chunk& rows, const std::string& reason);

// Extends the last one with the same reason, if that reaches this far.
void record_gap(Oid relation, const Gap& gap);
// Those with one of these reasons, or all.
void end_gaps(Oid relation, engine::Time time, const std::vector<std::string>& reasons = {});

}  // namespace dsms::runtime
