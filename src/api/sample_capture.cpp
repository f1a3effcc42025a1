#include <array>

#include "api/call.hpp"

extern "C" {
#include <miscadmin.h>
}

namespace dsms::api {

// The Makefile installs it beside the extension's script.
DSMS_FUNCTION(sample_capture) {
  std::array<char, MAXPGPATH> share{};
  get_share_path(my_exec_path, share.data());
  call.set_result(fmt::format("{}/extension/stream_dsms_sample.pcap.gz", share.data()));
}

}  // namespace dsms::api
