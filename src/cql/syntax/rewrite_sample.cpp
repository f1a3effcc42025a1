// The syntax of [SAMPLE ...] and [DISTINCT ...].
#include "cql/syntax/bracket_reader.hpp"
#include "cql/syntax/rewrite.hpp"

namespace dsms::cql {

namespace {

constexpr const char* kSampleExamples =
    "These look like [SAMPLE 10 PERCENT BY a, b SEED 1 SCALED], [SAMPLE 100 ROWS SEED 1] or "
    "[DISTINCT a, b ERROR 0.1 PERCENT EVERY 1 HOUR]. All from BY, SEED or ERROR on is optional.";

class SampleRewriter : BracketReader {
 public:
  SampleRewriter(Text& text, size_t open) : BracketReader(text, open, kSampleExamples) {}

  void rewrite() {
    if (accept("distinct")) return rewrite_distinct();
    expect("sample");
    const Argument size = number();
    const bool is_reservoir = accept("rows");
    if (!is_reservoir) expect("percent");
    if (!is_reservoir && accept("by")) read_columns("BY takes names of columns.");
    const Argument seed = accept("seed") ? number() : null();
    const Argument scaled = !is_reservoir && accept("scaled") ? Argument{position(), "true"} : null();
    expect("]");
    write_call("cql_sample", {is_reservoir ? null() : size, is_reservoir ? size : null(), seed, scaled});
  }

 private:
  void rewrite_distinct() {
    read_columns("DISTINCT takes names of columns.");
    Argument error = null();
    if (accept("error")) {
      error = number();
      expect("percent");
    }
    const Argument period = accept("every") ? Argument{position(), read_length()} : null();
    expect("]");
    write_call("cql_distinct", {error, period});
  }

  Argument number() { return {position(), "'" + read_number(kSampleExamples) + "'"}; }
};

}  // namespace

void rewrite_sample(Text& text, size_t open) { SampleRewriter(text, open).rewrite(); }

}  // namespace dsms::cql
