#pragma once

#include <optional>

namespace dsms::client {

class Server;

struct TopOptions {
  double interval = 1;  // in seconds
  std::optional<int> count;
  bool batch = false;
};

int run(Server& server, const TopOptions& options);

}  // namespace dsms::client
