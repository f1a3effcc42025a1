// Lets a plan's operators share their work with the equal operators of other queries.
#pragma once

#include "engine/operator/aggregation.hpp"
#include "engine/share/window_store.hpp"
#include "plan/signature.hpp"

namespace dsms::plan {

class ShareMaker {
 public:
  // With no sharer, nothing is shared.
  explicit ShareMaker(engine::Sharer* sharer) : sharer_(sharer) {}

  // To be called before each operator is made.
  void begin_operator() {
    if (sharer_ != nullptr) sharer_->begin_operator();
  }

  // For an expression on the rows of `input`. Only what the host evaluates costs more than looking it up.
  ExprPtr with_shared_calls(const ExprPtr& expr, const NodePtr& input);
  Exprs with_shared_calls(Exprs exprs, const NodePtr& input);
  // For an Aggregate. nullptr if it has no panes, or is not worth sharing.
  std::unique_ptr<engine::Share> panes_share(const Node& node, const engine::AggregationSpec& spec);
  engine::WindowStore window_store(const Window& window, const Node& node);

 private:
  bool can_share(const Node& node);

  engine::Sharer* sharer_;
  Signatures signatures_;
};

}  // namespace dsms::plan
