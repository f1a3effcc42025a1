// Keeps a query worker running for each database that has streams.
#pragma once

namespace dsms::runtime {

void register_launcher();

// A database copied from a template may have come with streams.
void look_for_new_databases();

}  // namespace dsms::runtime
