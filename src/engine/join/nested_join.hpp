// The members of a nest of joins. Each is an ordinary join for as long as the order as written does well.
#pragma once

#include "engine/join/nest.hpp"

namespace dsms::engine {

// An operator for each member, in their order.
//
// Of relations:
//   Rule:   once the partial results far outnumber the rows that come and go, the inputs move into a MultiwayJoin, and
//           the last member emits its results.
// Of a stream, which is the first member's input, and relations:
//   Rule:   a row that has no match in a later member is dropped first, if that saves more than it costs. The other
//           rows take the usual way, so the results keep their order.
std::vector<std::unique_ptr<Operator>> make_nest(Context& context, const NestSpec& spec);

}  // namespace dsms::engine
