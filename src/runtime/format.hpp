// The version of all that the runtime stores or sends as bytes. docs/architecture.md lists those things.
#pragma once

#include "pg/guard.hpp"

namespace dsms::runtime {

// Raise it with any change to what a `persist` writes, and go on reading what the releases so far have stored.
constexpr int kFormat = 1;

// `what` names the bytes that have this format.
inline void check_format(int format, const char* what) {
  if (format == kFormat) return;
  throw pg::Error(ERRCODE_FEATURE_NOT_SUPPORTED,
                  fmt::format("{} has format {}, which this version of stream_dsms cannot read", what, format))
      .hint("Install the version that wrote it, or a later one.");
}

}  // namespace dsms::runtime
