// Keeps streams, queries and the worker in step with DDL.
#pragma once

namespace dsms::api {

void watch_ddl();

}  // namespace dsms::api
