#include "runtime/worker/journal.hpp"

#include "pg/memory_context.hpp"
#include "pg/sql.hpp"

namespace dsms::runtime {

namespace {

// Of all that is stored as bytes: checkpoints, epochs and the log's chunks.
constexpr int kFormat = 1;
constexpr size_t kPartBytes = size_t{32} << 20;

// In place of a query's id. A query's head is under the negative of its id.
constexpr int64_t kSequencer = 0;

void store(int64_t owner, std::string_view bytes) {
  pg::system_sql("DELETE FROM dsms.checkpoint WHERE owner = $1", {owner});
  for (size_t start = 0; start < bytes.size(); start += kPartBytes) {
    const pg::Scratch scratch;
    pg::system_sql("INSERT INTO dsms.checkpoint VALUES ($1, $2, $3, $4)",
                   {owner, start, kFormat, pg::AsBytes{bytes.substr(start, kPartBytes)}});
  }
}

std::string load(int64_t owner) {
  std::string bytes;
  pg::system_sql(
      "SELECT format, data FROM dsms.checkpoint WHERE owner = $1 ORDER BY start", {owner}, [&](const pg::Row& row) {
        if (DatumGetInt32(row[0]) != kFormat) {
          throw pg::Error(
              ERRCODE_FEATURE_NOT_SUPPORTED,
              fmt::format("the checkpoint of continuous queries has format {}, which this version cannot read",
                          DatumGetInt32(row[0])))
              .hint("Install the version of stream_dsms that wrote it, or a later one.");
        }
        bytes += pg::text_of(row[1]);
      });
  return bytes;
}

}  // namespace

void store_epoch(const StoredEpoch& epoch) {
  pg::system_sql("INSERT INTO dsms.epoch_log (data) VALUES ($1)", {pg::AsBytes{serialise(epoch)}});
}

void store_checkpoint(Sequencer& sequencer, Sources& sources, const LogPosition& position) {
  std::map<int64_t, Progress> progress;
  std::vector<int64_t> owners = {kSequencer};
  for (auto& [id, query] : sequencer.scheduler().queries()) {
    progress[id] = query.progress();
    owners.push_back(id);
    if (!query.changed_since_saved()) continue;
    const Query::Saved saved = query.save();
    store(-id, saved.head);
    store(id, saved.state);
  }
  std::string bytes;
  engine::Archive archive(&bytes);
  archive.exchange(position);
  archive(progress, sequencer, sources);
  store(kSequencer, bytes);
  pg::system_sql("DELETE FROM dsms.checkpoint WHERE abs(owner) <> ALL ($1)", {owners});
  pg::system_sql("DELETE FROM dsms.epoch_log");
}

Recovered restore_checkpoint(Sequencer& sequencer, Sources& sources) {
  Recovered recovered;
  std::map<int64_t, Progress> saved;
  if (const std::string bytes = load(kSequencer); !bytes.empty()) {
    engine::Archive{bytes}(recovered.position, saved, sequencer, sources);
    recovered.had_checkpoint = true;
  }
  std::map<int64_t, Progress> latest = saved;
  pg::system_sql("SELECT data FROM dsms.epoch_log ORDER BY number", {}, [&](const pg::Row& row) {
    recovered.epochs.push_back(deserialise<StoredEpoch>(pg::text_of(row[0])));
    for (const auto& [id, progress] : recovered.epochs.back().progress) latest[id] = progress;
  });
  sequencer.scheduler().set_earlier_progress(std::move(latest));
  for (const auto& [id, progress] : saved) {
    if (sequencer.unstarted().contains(id)) sequencer.adopt(id).restore({load(-id), load(id)});
  }
  return recovered;
}

bool unlogged_tables_were_emptied() {
  return pg::system_sql("INSERT INTO dsms.unlogged_witness SELECT WHERE NOT EXISTS (TABLE dsms.unlogged_witness)") > 0;
}

}  // namespace dsms::runtime
