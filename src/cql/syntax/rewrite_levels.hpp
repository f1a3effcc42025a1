// SELECT CONTINUOUS and PERIODIC become a grouped query under an operator. Markers say which keys make which rows:
//
//   (SELECT * FROM (
//      SELECT avg(v), CASE dsms.cql_level_name(0) WHEN 'room' THEN place.room ... END AS place, ...
//      FROM s [LEFT JOIN members] CROSS JOIN LATERAL (SELECT room, floor) place CROSS JOIN LATERAL (SELECT minute) time
//      WHERE dsms.cql_time(s.ts, NULL, false) AND dsms.cql_level(0, 'room', NULL, true, place.room) AND ...
//      GROUP BY place.room, place.floor, time.minute
//    ) periodic WHERE dsms.periodic())
//
// sql/extension/45_hierarchies.sql describes each marker.
#pragma once

#include "cql/syntax/level_sources.hpp"

namespace dsms::cql {

// Appends the SQL for the tokens of one such SELECT. `rewrite_from` is for the rest of a FROM list.
void rewrite_levels(Text& text, Span select, const RewriteSpan& rewrite, const RewriteSpan& rewrite_from);

}  // namespace dsms::cql
