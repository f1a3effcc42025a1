#pragma once

#include "cql/meaning/relations.hpp"
#include "cql/meaning/window_reader.hpp"

namespace dsms::cql {

using Windows = std::vector<engine::WindowSpec>;

// kFrom leaves out the subqueries in expressions, which only look things up.
enum class Reach : uint8_t { kAll, kFrom };

// The windows whose contents decide a relation, also through views and other queries. A stream with no window counts
// as an unbounded one. No user's code is run.
Windows windows_read(const Query* query, const CteLevel* outer, const Timing& timing, const Origin& origin,
                     Relations& relations, Reach reach = Reach::kAll);
Windows windows_read(const pg::QueryEntry& query, Relations& relations);

}  // namespace dsms::cql
