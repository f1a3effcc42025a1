// Chooses the operator for each Join of a plan.
#pragma once

#include <map>

#include "engine/join/nest.hpp"
#include "plan/tree.hpp"

namespace dsms::plan {

class JoinMaker {
 public:
  JoinMaker(const NodePtr& root, engine::Context& context);

  // Each join is made before those under it.
  std::unique_ptr<engine::Operator> make(const Node& node);

 private:
  using Origins = std::vector<engine::NestSpec::Origin>;
  struct Nest {
    engine::NestSpec spec;
    std::vector<const Node*> members;
  };

  void count_readers(const NodePtr& node);
  bool leads_to_member(const NodePtr& node) const;
  // These give the origins of the node's fields.
  Origins add_member(const Node& node, Nest& nest) const;
  Origins add_below(const NodePtr& node, Nest& nest) const;

  engine::Context& context_;
  std::map<const Node*, size_t> readers_;
  std::map<const Node*, std::unique_ptr<engine::Operator>> made_;  // with a join above them
};

}  // namespace dsms::plan
