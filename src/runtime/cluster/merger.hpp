#pragma once

#include <map>

#include "engine/operator/ship.hpp"
#include "runtime/cluster/shipment.hpp"
#include "runtime/input/event.hpp"
#include "runtime/shared/status.hpp"

namespace dsms::runtime {

// Makes one input of each part of a query from the shipments of all nodes. Its clock is the least of their frontiers.
// It remembers each node's share of each relation, so that it can take that out again or give it to a new dataflow.
class Merger {
 public:
  using Send = std::function<void(const Event&)>;

  Merger(Oid query, Send send) : query_(query), send_(std::move(send)) {}

  void take(const NodeNews& news, engine::Time now);
  // Goes on without the nodes that have been silent for too long.
  void tick(engine::Time now);
  engine::Time next_tick() const;
  // The worker has not been listening, so no node has been silent.
  void forgive(engine::Time now);
  // What a query that starts now must know.
  void greet();

  // The slowest node, if another is ahead of it.
  std::string waiting_for() const;
  size_t memory_bytes() const { return memory_.bytes(); }
  void add_traffic(std::map<std::string, uint64_t>& bytes_by_node) const;

  void persist(engine::Archive& archive);

 private:
  struct Share {
    std::vector<engine::Storage> storages;
    std::unique_ptr<engine::RowBag> rows;

    void start();
    void persist(engine::Archive& archive);
  };

  struct Node {
    engine::Time frontier = engine::kBeginning;
    engine::Time changed_at = engine::kBeginning;  // since when the shares have been as they are
    engine::Time end = engine::kNever;
    engine::Time behind_since = engine::kNever;  // with no word from it
    bool has_finished = false;
    bool is_left_out = false;
    uint64_t bytes = 0;
    std::map<uint32_t, Share> shares;  // by part

    engine::Time clock() const { return has_finished ? engine::kNever : std::min(frontier, engine::shifted(end, 1)); }
    void persist(engine::Archive& archive) {
      archive(frontier, changed_at, end, behind_since, has_finished, is_left_out, bytes, shares);
    }
  };

  void join(const NodeNews& news);
  void unload(const std::string& name, Node& node, const Shipment& shipment);
  void unload(Node& node, const engine::Cargo& cargo);
  engine::Time time_for(const Node& node) const { return std::max(node.frontier, clock_); }
  void send_rows(uint32_t part, engine::Time time, const engine::Batch& rows) const;
  void send_shares(Node& node, bool retracts, engine::Time time) const;
  // Puts them in, or takes them out, from the node's frontier on.
  void change_shares(Node& node, bool retracts);
  void note_change(const std::string& reason) const;
  void move_clock(engine::Time now);

  Oid query_;
  Send send_;
  engine::MemoryAccount memory_;
  int64_t generation_ = 0;
  std::optional<engine::Duration> patience_;
  std::map<std::string, Node> nodes_;
  engine::Time first_ = engine::kNever;
  engine::Time last_ = engine::kBeginning;
  engine::Time clock_ = engine::kBeginning;  // kNever at the end
};

}  // namespace dsms::runtime
