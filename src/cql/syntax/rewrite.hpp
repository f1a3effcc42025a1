// CQL's additions to SQL become calls of marker functions, so that PostgreSQL can parse the rest:
//
//   s [ROWS 3] a    (s a JOIN (SELECT) dsms_window_1 ON dsms.cql_window(NULL, NULL, NULL, 3, NULL, NULL))
//   ISTREAM(query)  (SELECT * FROM (query) istream WHERE dsms.istream())
//   wtime(*)        dsms.wtime()
//
// MATCH_RECOGNIZE is in cql/syntax/rewrite_pattern.hpp.
#pragma once

#include "cql/tree/text.hpp"

namespace dsms::cql {

// Appends the SQL for all of the text's tokens.
void rewrite(Text& text);

// Is asked first about each token. It appends the SQL for what starts there and returns the index after that, or
// returns the same index to leave the token alone.
using TokenHook = std::function<size_t(size_t)>;
// The same for an expression or a query within the text.
void rewrite(Text& text, size_t begin, size_t end, const TokenHook& hook = nullptr);

// Appends the marker for the window whose "[" is the token `open`.
void rewrite_window(Text& text, size_t open);
// The same for [SAMPLE ...] and [DISTINCT ...].
void rewrite_sample(Text& text, size_t open);

}  // namespace dsms::cql
