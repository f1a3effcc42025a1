// dsms feed: sends the rows or packets of a file or a pipe to a stream.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "client/common/server.hpp"

namespace dsms::client::feed {

// An empty text is an option that was not given.
struct Options {
  std::string stream;
  std::string file = "-";
  std::string format;  // csv, tsv, copy or json
  std::string encoding;
  bool ignore_unknown = false;
  bool quiet = false;

  bool single_transaction = false;
  std::optional<double> commit_every;  // seconds

  // Tables
  std::string delimiter;
  bool no_quotes = false;
  bool no_header = false;
  std::vector<std::string> columns;
  uint64_t skip = 0;
  std::optional<std::string> null;

  // Values
  std::string decimal;     // point or comma
  std::string date_order;  // dmy, mdy or ymd
  std::string time_zone;
  std::string epoch;  // s, ms, us or ns

  // Captures
  std::string filter;
  bool no_finish = false;
};

int run(Server& server, const Options& options);

}  // namespace dsms::client::feed
