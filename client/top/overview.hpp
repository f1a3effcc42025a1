#pragma once

#include <optional>
#include <string>
#include <vector>

#include "client/common/terminal.hpp"
#include "client/status/status.hpp"

namespace dsms::client {

// The lines that show `now`, with rates since `before`. With a size they fit in it.
std::vector<std::string> overview(const Status& now, const Status& before, std::optional<TerminalSize> size);

}  // namespace dsms::client
