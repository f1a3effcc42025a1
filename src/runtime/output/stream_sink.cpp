// Appends a stream's rows to its table.
#include "pg/guard.hpp"
#include "pg/identity.hpp"
#include "pg/sql.hpp"
#include "runtime/output/output_table.hpp"
#include "runtime/output/rewinds.hpp"
#include "runtime/output/sink.hpp"

extern "C" {
#include <catalog/pg_type_d.h>
#include <miscadmin.h>
#include <utils/lsyscache.h>
}

namespace dsms::runtime {

namespace {

using engine::Batch;
using engine::Time;

// Batches this small are copied into one, since each would cost more to keep and to write than its rows do.
constexpr size_t kMostGatheredRows = 16;

class StreamSink final : public Sink {
 public:
  explicit StreamSink(const engine::Fields& fields) {
    for (const engine::Field& field : fields) types_.push_back(field.type.sql.oid);
  }

  void add(uint64_t run, const Batch& rows) override {
    bytes_ += rows.bytes();
    if (rows.size() > kMostGatheredRows || run != gathered_run_) end_gathering();
    if (rows.size() > kMostGatheredRows) return waiting_.push_back({run, rows});
    gathered_run_ = run;
    gathered_.append(rows);
  }

  bool has_unwritten() const override { return !waiting_.empty() || gathered_.size() > 0; }
  size_t unwritten_bytes() const override { return bytes_; }

  void write(const pg::QueryEntry& query, Progress& progress) override {
    end_gathering();
    const Mark written = progress.written;
    const bool stores = query.keep != 0;
    for (std::vector<Batch> batches; !(batches = take_new(progress)).empty();) {
      if (!stores) continue;
      const Time first = batches.front().column(0).values<Time>()[0];
      append_instants(query.output, first, progress, [&] { insert(query.output, batches); });
    }
    if (progress.written == written) return;
    dropping_before_ = {};
    if (!query.keep) return;
    drop_before(query.output, {progress.written.run, progress.written.instant - *query.keep + (stores ? 0 : 1)});
  }

  void confirm() override {
    waiting_.clear();
    bytes_ = 0;
    dropped_before_ = dropping_before_;
  }

  void persist(engine::Archive& archive) override { archive(waiting_, gathered_, gathered_run_, bytes_); }

 private:
  struct Waiting {
    uint64_t run = 0;
    Batch rows;

    void persist(engine::Archive& archive) { archive(run, rows); }
  };

  void end_gathering() {
    if (gathered_.size() > 0) waiting_.push_back({gathered_run_, gathered_.finish()});
  }

  void insert(Oid relation, const std::vector<Batch>& batches) const {
    OutputTable table(relation, types_);
    if (table.is_plain()) {
      table.insert_in_bulk(batches);
    } else {
      table.insert_by_statement(batches);
    }
    table.close();
  }

  // Of one run.
  std::vector<Batch> take_new(Progress& progress) const {
    std::vector<Batch> batches;
    const Mark written = progress.written;
    for (const auto& [run, all] : waiting_) {
      if (!batches.empty() && run != progress.written.run) break;
      const Time* instants = all.column(0).values<Time>();
      const auto is_new = [&, run = run](size_t row) { return Mark{run, instants[row]} > written; };
      if (!is_new(all.size() - 1)) continue;
      batches.push_back(is_new(0) ? all : all.select(engine::rows_where(all.size(), is_new)));
      progress.written = {run, instants[all.size() - 1]};
      progress.rows_written += static_cast<int64_t>(batches.back().size());
    }
    return batches;
  }

  // The lower bound steps over the dead index entries of earlier drops. Statistics are always behind on such a table,
  // so the planner is not left to choose.
  void drop_before(Oid table, Mark end) {
    const Time start = end.run == dropped_before_.run ? dropped_before_.instant : engine::kBeginning;
    const std::string statement =
        fmt::format("DELETE FROM ONLY {0} WHERE {1} OPERATOR(pg_catalog.>=) $1 AND {1} OPERATOR(pg_catalog.<) $2",
                    pg::qualified_name(table), pg::quoted(pg::call(get_attname, table, 1, false)));
    pg::run_as(GetUserId(), {"enable_seqscan=off"}, [&] {
      pg::user_sql(statement, {{TIMESTAMPTZOID, Int64GetDatum(start)}, pg::AsTime{end.instant}});
    });
    dropping_before_ = end;
  }

  std::vector<Oid> types_ = {TIMESTAMPTZOID};
  std::vector<Waiting> waiting_;
  engine::BatchBuilder gathered_;  // after those
  uint64_t gathered_run_ = 0;
  size_t bytes_ = 0;
  Mark dropped_before_;
  Mark dropping_before_;
};

}  // namespace

std::unique_ptr<Sink> make_stream_sink(const engine::Fields& fields) { return std::make_unique<StreamSink>(fields); }

}  // namespace dsms::runtime
