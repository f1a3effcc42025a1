// What a node tells its coordinator of one query, in one row of a table that logical replication carries across.
#pragma once

#include "engine/data/archive.hpp"
#include "runtime/output/sink.hpp"

namespace dsms::runtime {

struct Shipment {
  engine::Time first = engine::kNever;         // the node's first instant, once it has one
  engine::Time frontier = engine::kBeginning;  // all earlier instants have been sent
  bool is_last = false;
  std::vector<std::string> cargo;  // each is an engine::Cargo

  void persist(engine::Archive& archive) { archive(first, frontier, is_last, cargo); }
};

// Takes the place of the query's table on a node. It also ships when only the frontier has moved. It may ship an
// instant again after a crash; the coordinator knows which it has had.
std::unique_ptr<Sink> make_shipment_sink();

// A record of the coordinator's input log, about one query and one node.
struct NodeNews {
  // These values are stored.
  enum class Kind : uint8_t { kShipment = 1, kJoin = 2, kLeave = 3 };

  Kind kind = Kind::kShipment;
  std::string node;
  int64_t generation = 0;  // it changes whenever the query is made anew on the nodes
  std::optional<engine::Duration> patience{};
  std::string shipment{};

  void persist(engine::Archive& archive) { archive(kind, node, generation, patience, shipment); }
};

}  // namespace dsms::runtime
