#pragma once

namespace dsms::cql {

void define_settings();

// dsms.force_general_operator
bool general_operator_is_forced();

}  // namespace dsms::cql
