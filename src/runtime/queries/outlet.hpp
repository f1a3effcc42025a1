#pragma once

#include "engine/dataflow.hpp"
#include "runtime/input/event.hpp"
#include "runtime/output/incidents.hpp"
#include "runtime/output/sink.hpp"
#include "runtime/queries/coverage.hpp"

namespace dsms::runtime {

// Takes what a dataflow gives out, for the query's table and for the queries that read it.
class Outlet final : public engine::Host {
 public:
  using Forward = std::function<void(Oid reader, Event event)>;

  // How far its output has come. It only grows.
  struct Place {
    uint64_t changes = 0;  // restarts and new readers
    engine::Time clock = engine::kBeginning;

    auto operator<=>(const Place&) const = default;
  };

  Outlet(const pg::QueryEntry& query, const engine::Fields& fields, std::unique_ptr<Sink> sink, Coverage& coverage,
         Forward forward);

  void begin(engine::Time first) override;
  void push(const engine::Batch& rows) override;
  void advance(engine::Time clock) override { staged_.push_back({Event::Kind::kClock, output_, clock}); }
  void finish(engine::Time last) override { staged_.push_back({Event::Kind::kFinish, output_, last}); }
  void reject(engine::Time instant, const engine::Fields& fields, const engine::Batch& row,
              const engine::Failure& failure, int64_t count) override;
  void skip(engine::Time from, engine::Time to) override;
  void poll() override;

  // Passes on what the last step gave, now that it has not failed halfway. Returns whether there were rows.
  bool release();
  // The last step failed halfway.
  void drop_staged() { staged_.clear(); }
  void restart(uint64_t run);
  // The reader first hears how things stand.
  void subscribe(Oid reader);
  bool has_readers() const { return !readers_.empty(); }
  void add_gap(const Gap& gap) { gaps_.push_back(gap); }
  bool has_finished() const { return last_.has_value(); }
  engine::Time clock() const { return clock_; }

  Place place() const { return {changes_, clock_}; }

  bool has_unwritten() const;
  size_t unwritten_bytes() const { return sink_->unwritten_bytes(); }
  // As for Sink.
  void write(const pg::QueryEntry& query, Progress& progress);
  void confirm();

  void persist(engine::Archive& archive);

 private:
  struct Rejected {
    uint64_t run = 0;
    RejectedRow row;

    void persist(engine::Archive& archive) { archive(run, row); }
  };

  bool may_show_rows() const;
  bool is_closed(const Rejected& rejected) const;
  void take(const Event& event);
  Event rows_at(engine::Time time, const engine::Batch& rows) const;

  Oid output_;
  std::vector<Oid> inputs_;
  std::vector<Chunk::Attribute> attributes_;
  std::unique_ptr<Sink> sink_;
  Coverage& coverage_;
  Forward forward_;
  std::vector<Event> staged_;

  // What a relation holds before its first evaluation. That is for its readers, not for its table.
  engine::RowBag preview_;
  std::vector<Oid> readers_;
  std::vector<Rejected> rejected_;
  std::vector<Gap> gaps_;
  uint64_t run_ = 0;
  uint64_t changes_ = 0;
  engine::Time first_ = engine::kNever;
  engine::Time clock_ = engine::kBeginning;
  std::optional<engine::Time> last_;
  bool evaluated_ = false;  // in this run
};

}  // namespace dsms::runtime
