// Finds out how a table is laid out: its delimiter, its header, and which column each field is for.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "client/feed/feed.hpp"
#include "client/feed/loader.hpp"
#include "client/feed/splitter.hpp"

namespace dsms::client::feed {

struct Layout {
  Dialect dialect;
  std::vector<std::string> names;      // of the fields; empty for a field that must stay empty
  std::vector<const Column*> columns;  // for each field, or null
};

// Consumes all before the first row. Gives nothing if the input is blank.
std::optional<Layout> read_layout(Text& text, const Target& target, const Options& options, Loader& loader);

}  // namespace dsms::client::feed
