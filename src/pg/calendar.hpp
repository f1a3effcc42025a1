#pragma once

#include "engine/data/window_spec.hpp"
#include "pg/postgres.hpp"

namespace dsms::pg {

// The same time zone always gives the same object, which stays valid after the transaction.
std::shared_ptr<const engine::Calendar> calendar_of(const std::string& time_zone);
std::shared_ptr<const engine::Calendar> session_calendar();

}  // namespace dsms::pg
