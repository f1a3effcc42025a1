// CQL's additions to SQL become calls of marker functions, so that PostgreSQL can parse the rest:
//
//   s [ROWS 3] a    (s a JOIN (SELECT) dsms_window_1 ON dsms.cql_window(NULL, NULL, NULL, 3, NULL, NULL))
//   ISTREAM(query)  (SELECT * FROM (query) istream WHERE dsms.istream())
//   wtime(*)        dsms.wtime()
#pragma once

#include "cql/text.hpp"

namespace dsms::cql {

// Appends the SQL for all of the text's tokens.
void rewrite(Text& text);

// Appends the marker for the window whose "[" is the token `open`.
void rewrite_window(Text& text, size_t open);

}  // namespace dsms::cql
