#pragma once

#include "engine/approximate/throttle.hpp"
#include "engine/dataflow.hpp"
#include "pg/overload.hpp"
#include "runtime/input/event.hpp"
#include "runtime/output/incidents.hpp"

namespace dsms::runtime {

// Decides how much one query gives up, and keeps the gaps that this makes until they are recorded.
//
// The scale grows exponentially with the age of the event in hand. A higher scale lowers that age at once, so it
// settles where the query just keeps up, with no model of what a row costs.
class Shedder final : public engine::Throttle {
 public:
  using Statistics = std::function<std::vector<engine::OperatorStatistics>()>;

  explicit Shedder(Statistics statistics) : statistics_(std::move(statistics)) {}
  Shedder(Shedder&&) = delete;
  ~Shedder() override;

  void set_options(const std::vector<std::string>& options);
  bool has_target() const { return options_.lag_target.has_value(); }
  // The query goes on to this event, with so many bytes waiting behind it.
  void take(const Event& event, size_t backlog_bytes);

  int32_t scale() override;
  double memory_pressure() override;
  void report(Loss loss, engine::Time from, engine::Time to, int64_t rows) override;

  bool has_gap_in(engine::Time from, engine::Time to) const;
  std::vector<Gap> take_gaps() { return std::exchange(gaps_, {}); }

 private:
  void raise(double level, engine::Time now);

  Statistics statistics_;
  pg::Overload options_;
  Oid owner_ = InvalidOid;
  engine::Time sealed_at_ = 0;
  double fullness_ = 0;  // of the backlog, with packets
  double level_ = 0;     // the logarithm of the scale
  engine::Time level_at_ = 0;
  std::vector<Gap> gaps_;
};

}  // namespace dsms::runtime
