// Each of these reads the input to its end, and gives its rows to the loader.
#pragma once

#include "client/feed/feed.hpp"
#include "client/feed/input.hpp"
#include "client/feed/loader.hpp"
#include "client/feed/text.hpp"

namespace dsms::client::feed {

// CSV, TSV, and the text format of COPY.
void send_table(Text& text, const Target& target, const Options& options, Loader& loader);

// Objects one after another, or in an array.
void send_json(Text& text, const Target& target, const Options& options, Loader& loader);

void send_packets(capture::Pipe bytes, Input& input, RawConnection& connection, const Target& target,
                  const Options& options, Loader& loader);

}  // namespace dsms::client::feed
