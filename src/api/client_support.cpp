// What the dsms client asks of the server, beyond the status views.
#include "api/call.hpp"
#include "api/names.hpp"
#include "api/waiting.hpp"
#include "capture_worker/buffer.hpp"

namespace dsms::api {

DSMS_FUNCTION(output_position) {
  call.begin_rows();
  const Oid table = find_relation(call.text("name"));
  for (const runtime::QueryStatus& query : current_status().queries) {
    if (query.output == table && may_see(table))
      call.add_row({query.rewinds, pg::AsTime{query.last_instant}, query.rows_written});
  }
}

DSMS_FUNCTION(capture_problems) {
  call.begin_rows();
  if (const auto obstacle = capture::capture_obstacle(capture::helper_path()))
    call.add_row({obstacle->problem, obstacle->remedy});
}

}  // namespace dsms::api
