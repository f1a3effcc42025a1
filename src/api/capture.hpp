#pragma once

#include "pg/guard.hpp"

namespace dsms::api {

pg::Error not_a_packet_stream(const std::string& name);

// An error if the stream captures from a device or follows a directory.
void refuse_if_fed(Oid stream);

}  // namespace dsms::api
