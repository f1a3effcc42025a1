// SELECT on streams: their archive if they have one, or else their newest rows.
#pragma once

struct FdwRoutine;

namespace dsms::api {

void add_scan_callbacks(FdwRoutine& routine);

}  // namespace dsms::api
