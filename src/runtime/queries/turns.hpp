// Whose turn it is. In calm times each query that has work gets one in each round. In a burst, dsms.scheduling decides.
#pragma once

#include <functional>

#include "engine/data/time.hpp"

namespace dsms::runtime {

class Query;
class Scheduler;

constexpr engine::Duration kTurn = 10 * engine::kMillisecond;

// Gives a query a turn, and returns whether it did anything.
using TurnGiver = std::function<bool(Query&)>;

// Gives a turn to some or all of the queries. Returns false only if none could use one.
bool run_round(Scheduler& scheduler, const TurnGiver& give_turn);

}  // namespace dsms::runtime
