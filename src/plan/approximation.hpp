// The nodes that leave rows out, and the one that makes up for that. To the other rewrites they are all alike: each
// reads some columns of its one input, and all but the heavy groups pass its fields on.
#pragma once

#include "engine/approximate/sample.hpp"
#include "plan/tree.hpp"

namespace dsms::plan {

using ThrottlePtr = std::shared_ptr<engine::Throttle>;

struct Approximation {
  enum class Kind : uint8_t {
    kSample,        // whose rows stand for themselves
    kScaledSample,  // whose rows stand for all
    kShed,          // the same, at the rate that a throttle gives
    kChoice,        // of rows, which depends on the rows before them
    kWeights,
    kSampledWindow,
    kHeavyGroups,
  };
  using Make = std::function<std::unique_ptr<engine::Operator>(engine::Context&, const Fields& input,
                                                               const engine::Positions& reads)>;

  Kind kind;
  std::string name;  // these two are for explain
  std::string detail;
  std::vector<ColumnId> reads;
  Make make;
  uint64_t seed = 0;                   // of a sample
  std::optional<Schedule> schedule{};  // of one that takes a window's place
  std::vector<ColumnId> keys{};        // of a sample by key
};

// nullptr for any other node.
const Approximation* approximation_of(const NodePtr& node);
bool is_approximation(const NodePtr& node, Approximation::Kind kind);
std::unique_ptr<engine::Operator> make_operator(const Approximation& how, const Node& node, engine::Context& context);

// Of a stream. `added` has two new fields, an integer for the scale and a bigint for the draw.
Node sample_node(const NodePtr& input, Approximation::Kind kind, const engine::SampleSpec& spec,
                 std::vector<ColumnId> keys, const Fields& added, std::string text);
Node contenders_node(const NodePtr& input, const engine::WindowSpec& window, int64_t wanted, ColumnId draw);
Node first_seen_node(const NodePtr& input, std::vector<ColumnId> keys, double error,
                     std::optional<engine::Duration> period, std::string text);
Node weights_node(const NodePtr& input, ColumnId scale);
// In place of a window by time.
Node sampled_window_node(const NodePtr& window, ColumnId scale, ColumnId draw, const ThrottlePtr& throttle);
// In place of an aggregate, whose keys and arguments are columns, over that window on `stream`. The last of `fields` is
// a new bigint, for the rows missed.
Node heavy_groups_node(const NodePtr& stream, const NodePtr& window, const Aggregate& aggregate, const Fields& fields,
                       const ThrottlePtr& throttle);

}  // namespace dsms::plan
