// INSERT and COPY into streams.
#pragma once

#include "pg/catalog.hpp"

struct FdwRoutine;

namespace dsms::api {

void add_write_callbacks(FdwRoutine& routine);

// Refuses a time that is more than the stream's max_lead ahead of `now`.
void check_lead(const pg::StreamEntry& stream, engine::Time time, engine::Time now);

}  // namespace dsms::api
