// The page and its libraries, which are built into the program.
#pragma once

#include <string>
#include <string_view>

namespace dsms::client {

struct Asset {
  std::string_view content;
  std::string type;
};

// By the path of a URL. nullptr if there is none.
const Asset* find_asset(const std::string& path);

}  // namespace dsms::client
