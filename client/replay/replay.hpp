#pragma once

#include <optional>
#include <string>

namespace dsms::client {

class Server;

struct ReplayOptions {
  std::string stream;
  std::string path;
  std::optional<std::string> filter;
  std::optional<double> speed;
  bool no_finish = false;
  bool quiet = false;
};

int run(Server& server, const ReplayOptions& options);

}  // namespace dsms::client
