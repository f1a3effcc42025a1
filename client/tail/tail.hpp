#pragma once

#include <cstdint>
#include <string>

namespace dsms::client {

class Server;

struct TailOptions {
  std::string query;
  std::string format = "table";  // or csv, or json
  int64_t instants = 10;
  std::string since;
  bool all = false;
  bool no_follow = false;
  bool no_header = false;
  std::string state_file;
  double interval = 0.25;  // in seconds
};

int run(Server& server, const TailOptions& options);

}  // namespace dsms::client
