#pragma once

#include <cstdint>

namespace dsms::cql {

void define_settings();

// dsms.force_general_operator
bool general_operator_is_forced();
// dsms.use_constraints and dsms.last_constraint
bool may_use_constraint(int64_t id);

}  // namespace dsms::cql
