// The syntax of a window. What its clauses mean, and which go together, is for the binder.
#include <algorithm>
#include <array>

#include "cql/syntax/bracket_reader.hpp"
#include "cql/syntax/rewrite.hpp"
#include "cql/tree/markers.hpp"

extern "C" {
#include <utils/guc.h>
}

namespace dsms::cql {

namespace {

constexpr const char* kExamples =
    "Windows look like [RANGE 5 MINUTES], [RANGE 1 HOUR SLIDE 1 MINUTE], [NOW], [ROWS 10] or [PARTITION BY a ROWS 1].";

// In the order of WindowArgument.
constexpr std::array<std::string_view, kPartitionBy> kClauses = {"range", "slide", "start", "rows", "session", "max"};

class WindowRewriter : BracketReader {
 public:
  WindowRewriter(Text& text, size_t open) : BracketReader(text, open, kExamples) {}

  void rewrite() {
    if (accept("now")) {
      expect("]");
      return write_call("cql_now", {});
    }
    if (peek().is("range") && peek(1).is("auto")) return rewrite_auto();
    if (accept("partition")) {
      expect("by");
      read_columns("PARTITION BY takes names of columns.");
    }
    if (accept("unbounded")) {
      expect("]");
    } else {
      do read_clause();
      while (!accept("]"));
    }
    write_arguments("cql_window", arguments_.size());
  }

 private:
  // The default for MEMORY is written into the definition, so that a later change of the setting changes no result.
  void rewrite_auto() {
    constexpr const char* kHint =
        "Write RANGE AUTO TOLERANCE 0.5. After that may come SLIDE 1 MINUTE, MAX 1 HOUR and MEMORY '64 MB'.";
    constexpr std::array<std::string_view, 4> kAutoClauses = {"tolerance", "slide", "max", "memory"};
    expect("range");
    expect("auto");
    if (!peek().is("tolerance")) throw unexpected(kHint);
    do {
      const size_t clause = std::ranges::find(kAutoClauses, peek().folded) - kAutoClauses.begin();
      if (clause == kAutoClauses.size() || arguments_[clause]) throw unexpected(kHint);
      skip();
      const size_t value = position();
      arguments_[clause] = {value, clause == kTolerance ? "'" + read_number(kHint) + "'"
                                   : clause == kMemory  ? read_string(kHint)
                                                        : read_length()};
    } while (!accept("]"));
    if (!arguments_[kMemory]) {
      const char* kilobytes = pg::call(GetConfigOption, "dsms.max_query_memory", false, false);
      arguments_[kMemory] = {null().token, fmt::format("'{} kB'", std::stoll(kilobytes) / 4)};
    }
    write_arguments("cql_auto_window", kAutoClauses.size());
  }

  void write_arguments(const char* function, size_t count) {
    std::vector<Argument> given(count);
    for (size_t index = 0; index < count; ++index) given[index] = arguments_[index].value_or(null());
    write_call(function, given);
  }

  void read_clause() {
    const size_t clause = std::ranges::find(kClauses, peek().folded) - kClauses.begin();
    if (clause == kClauses.size() || arguments_[clause]) throw unexpected();
    skip();
    if (clause == kStartAt) expect("at");
    if (clause == kRange || clause == kSlide) accept("by");
    const size_t value = position();
    arguments_[clause] = {value, read_value(clause)};
  }

  std::string read_value(size_t clause) {
    if ((clause == kRange || clause == kRows) && accept("unbounded")) return "NULL";
    if (clause == kRows) return "'" + read_number("ROWS takes a whole number, or UNBOUNDED.") + "'";
    if (clause != kStartAt) return read_length();
    accept("timestamptz");
    return read_string("START AT takes a time in quotes, such as '2026-01-01 08:00'.");
  }

  std::array<std::optional<Argument>, kClauses.size()> arguments_;
};

}  // namespace

void rewrite_window(Text& text, size_t open) { WindowRewriter(text, open).rewrite(); }

}  // namespace dsms::cql
