#include "engine/data/window_bounds.hpp"
#include "plan/rewrites.hpp"

namespace dsms::plan {

NodePtr drop_windows(const NodePtr& root, engine::Duration tick) {
  return bottom_up(root, [tick](const NodePtr& node) {
    const auto* to_stream = as<ToStream>(node);
    if (to_stream == nullptr || !is_by_time(node->inputs[0])) return node;
    const engine::WindowSpec& spec = as<Window>(node->inputs[0])->spec;
    const bool needless = to_stream->kind == ToStream::Kind::kRstream
                              ? is_tumbling(spec, tick)
                              : to_stream->kind == ToStream::Kind::kIstream && !spec.range;
    return needless ? with_inputs(node, node->inputs[0]->inputs) : node;
  });
}

}  // namespace dsms::plan
