// MATCH_RECOGNIZE becomes a subquery, so that PostgreSQL analyses its expressions:
//
//   s MATCH_RECOGNIZE (PARTITION BY k MEASURES LAST(A.v) AS v PATTERN (A+) DEFINE A AS v > 0)
//
//   (SELECT k, dsms.cql_match('last', '', 0, dsms.cql_match('row', 'a', 0, s.v)) AS v FROM s
//    WHERE dsms.cql_pattern('pattern', 'A +', 1) AND dsms.cql_pattern('partition', '', k)
//      AND dsms.cql_pattern('define', 'a', v > 0))
//
// An aggregate goes into a subquery of its own, and its FILTER reads that subquery's one column. So it is not taken
// for an aggregate of the stream.
#pragma once

#include <set>

#include "cql/tree/text.hpp"

namespace dsms::cql {

// With ALL ROWS PER MATCH, the select list ends in this name and a star. That stands for the input's other columns:
// those that are not in the list already with no alias.
constexpr const char* kOtherColumns = "dsms_other_columns";

bool starts_pattern_clause(const Tokens& tokens, size_t index);

// Appends the subquery, without an alias. `source` names the stream, which `append_source` appends with that name.
void rewrite_pattern_clause(Text& text, size_t clause, const std::string& source,
                            const std::function<void()>& append_source);

// The names that mean something in MEASURES, FOLD and DEFINE.
struct PatternNames {
  std::string source;  // as SQL
  std::set<std::string> variables;
  std::map<std::string, Span> folds;  // with their initial values
};

void rewrite_pattern_value(Text& text, Span value, const PatternNames& names);

}  // namespace dsms::cql
