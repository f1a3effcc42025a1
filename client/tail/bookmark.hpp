#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "client/output/query_output.hpp"

namespace dsms::client {

// What has been shown of a query. A state file holds it as JSON.
struct Bookmark {
  // Nothing if there is no such file yet.
  static std::optional<Bookmark> load(const std::string& path);
  // The file is replaced in one step.
  void save(const std::string& path) const;

  bool operator==(const Bookmark&) const = default;

  std::string table;  // its OID
  std::string format;
  size_t columns = 0;                   // in a CSV's header
  OutputPosition position;              // of a stream
  std::map<std::string, int64_t> rows;  // of a relation, with how often it has each
};

}  // namespace dsms::client
