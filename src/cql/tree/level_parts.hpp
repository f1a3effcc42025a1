// Reads the markers of an analysed SELECT CONTINUOUS or PERIODIC. Anyone can write them by hand, so it checks them.
#pragma once

#include "cql/tree/text.hpp"
#include "cql/tree/tree.hpp"
#include "engine/data/periods.hpp"

namespace dsms::cql {

struct LevelParts {
  struct Stratum {
    int dimension = 0;
    std::optional<std::string> name;  // an anchor has none, and has a condition
    std::optional<size_t> anchor;     // a place in `strata`
    Node* chosen = nullptr;
    Nodes keys;
    Node* condition = nullptr;
  };

  struct Members {
    int dimension = 0;
    Query* rows = nullptr;  // as Punctuations takes them
    Nodes keys;
  };

  Node* time = nullptr;
  std::optional<engine::Duration> lateness;
  bool has_history = false;
  std::vector<std::pair<Node*, engine::TimeUnit>> periods;
  Nodes leaf;
  Nodes ancestors;
  std::vector<Stratum> strata;
  std::vector<Members> members;
  Nodes where;   // the other terms
  Nodes having;  // the same
};

// The conditions are flattened.
LevelParts read_level_parts(Node* where, Node* having, const Origin& origin);

// The dimension, if the node is a call of dsms.cql_level_name.
std::optional<int> dimension_named_by(const Node* node);

// For markers that the rewrite cannot have written.
pg::Error malformed_levels(const Node* part, const Origin& origin);

}  // namespace dsms::cql
