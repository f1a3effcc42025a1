#pragma once

namespace dsms::client {

class Server;

struct DoctorOptions {};
int run(Server& server, const DoctorOptions& options);

}  // namespace dsms::client
