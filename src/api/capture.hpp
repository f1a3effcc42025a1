#pragma once

#include "pg/postgres.hpp"

namespace dsms::api {

// An error if the stream captures from a device or follows a directory.
void refuse_if_fed(Oid stream);

}  // namespace dsms::api
