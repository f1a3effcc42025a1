#include "runtime/worker/journal.hpp"

#include "pg/identity.hpp"
#include "pg/sql.hpp"
#include "runtime/format.hpp"

namespace dsms::runtime {

void store_epoch(const StoredEpoch& epoch) {
  pg::run_as_system([&] {
    pg::repeated_sql("INSERT INTO dsms.epoch_log (format, data) VALUES ($1, $2)",
                     {kFormat, pg::AsBytes{serialise(epoch)}});
  });
}

Checkpoint::Checkpoint(Sequencer& sequencer, Sources& sources, const LogPosition& position, Pace pace)
    : position_(position) {
  if (pace == Pace::kGradual) copies_.emplace();
  std::map<int64_t, Progress> progress;
  for (auto& [id, query] : sequencer.scheduler().queries()) {
    progress[id] = query.progress();
    queries_.push_back(id);
    query.save();
  }
  store_part(kSequencerPart, [&](engine::Archive& archive) {
    archive.exchange(position);
    archive(progress, sequencer, sources);
  });
  pg::system_sql("SELECT coalesce(max(number), 0) FROM dsms.epoch_log", {},
                 [&](const pg::Row& row) { last_epoch_ = DatumGetInt64(row[0]); });
}

bool Checkpoint::write_until(engine::Time deadline) {
  if (!is_in_force_) {
    if (copies_ && !copies_->write_until(deadline)) return false;
    drop_parts_except(queries_);
    pg::system_sql("DELETE FROM dsms.epoch_log WHERE number <= $1", {last_epoch_});
    is_in_force_ = true;
  }
  return !copies_ || copies_->sweep_until(deadline);
}

Recovered restore_checkpoint(Sequencer& sequencer, Sources& sources) {
  Recovered recovered;
  std::map<int64_t, Progress> saved;
  if (const std::string bytes = load_part(kSequencerPart); !bytes.empty()) {
    engine::Archive{bytes}(recovered.position, saved, sequencer, sources);
    recovered.had_checkpoint = true;
  }
  std::map<int64_t, Progress> latest = saved;
  pg::system_sql("SELECT data, format FROM dsms.epoch_log ORDER BY number", {}, [&](const pg::Row& row) {
    check_format(DatumGetInt32(row[1]), "a stored epoch of continuous queries");
    recovered.epochs.push_back(deserialise<StoredEpoch>(pg::text_of(row[0])));
    for (const auto& [id, progress] : recovered.epochs.back().progress) latest[id] = progress;
  });
  sequencer.scheduler().set_earlier_progress(std::move(latest));
  for (const auto& [id, progress] : saved) {
    if (sequencer.unstarted().contains(id)) sequencer.adopt(id).restore();
  }
  return recovered;
}

bool unlogged_tables_were_emptied() {
  return pg::system_sql("INSERT INTO dsms.unlogged_witness SELECT WHERE NOT EXISTS (TABLE dsms.unlogged_witness)") > 0;
}

}  // namespace dsms::runtime
