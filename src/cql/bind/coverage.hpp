#pragma once

#include <functional>

#include "engine/data/time.hpp"

namespace dsms::cql {

// Whether a running query has seen all that its streams had in [from, to): that overlaps no gap, and reaches past no
// stream's start or end. `from` is kBeginning for all the time since the query started.
using Coverage = std::function<bool(engine::Time from, engine::Time to)>;

}  // namespace dsms::cql
