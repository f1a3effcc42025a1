#include "pg/memory_context.hpp"
#include "pg/sql.hpp"
#include "runtime/cluster/shipment.hpp"
#include "runtime/format.hpp"
#include "runtime/serial.hpp"

namespace dsms::runtime {

namespace {

class ShipmentSink final : public Sink {
 public:
  void add(uint64_t /*run*/, const engine::Batch& rows) override {
    for (size_t row = 0; row < rows.size(); ++row)
      bytes_ += next_.cargo.emplace_back(rows.column(1).values<engine::Bytes>()[row]).size();
  }

  void advance(engine::Time first, engine::Time clock, bool has_finished) override {
    has_moved_ |= first != next_.first || clock > next_.frontier || has_finished;
    next_.first = first;
    next_.frontier = std::max(next_.frontier, clock);
    next_.is_last = has_finished;
  }

  bool has_unwritten() const override { return has_moved_ || !next_.cargo.empty(); }
  size_t unwritten_bytes() const override { return bytes_; }

  void write(const pg::QueryEntry& query, Progress& progress) override {
    const pg::Scratch scratch;
    pg::system_sql("SELECT dsms_cluster.ship($1, $2, $3, NULL)",
                   {query.output, kFormat, pg::AsBytes{serialise(next_)}});
    ++progress.rows_written;
  }

  void confirm() override {
    next_.cargo.clear();
    bytes_ = 0;
    has_moved_ = false;
  }

  void persist(engine::Archive& archive) override { archive(next_, bytes_, has_moved_); }

 private:
  Shipment next_;
  size_t bytes_ = 0;
  bool has_moved_ = false;
};

}  // namespace

std::unique_ptr<Sink> make_shipment_sink() { return std::make_unique<ShipmentSink>(); }

}  // namespace dsms::runtime
