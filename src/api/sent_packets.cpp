// Captures that a client decodes and sends by COPY. Their packets are judged as those of a replay are.
#include "api/call.hpp"
#include "api/capture.hpp"
#include "api/cluster.hpp"
#include "api/names.hpp"
#include "api/waiting.hpp"
#include "pg/values.hpp"
#include "runtime/input/writer.hpp"

extern "C" {
#include <miscadmin.h>
#include <utils/acl.h>
}

namespace dsms::api {

namespace {

pg::StreamEntry writable_packet_stream(const std::string& name) {
  const Oid relation = find_relation(name);
  const std::optional<pg::StreamEntry> stream = pg::find_stream(relation);
  if (!stream || stream->kind != pg::StreamKind::kPackets) throw not_a_packet_stream(name);
  if (pg::call(pg_class_aclcheck, relation, GetUserId(), ACL_INSERT) == ACLCHECK_OK) return *stream;
  throw pg::Error(ERRCODE_INSUFFICIENT_PRIVILEGE, fmt::format("permission denied for stream {}", shown_name(relation)));
}

void reset_finished(const std::string& name, Oid stream) {
  if (!owns(stream)) {
    throw pg::Error(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                    fmt::format("stream \"{}\" is finished", pg::name_of(stream)))
        .hint("Its owner can start it again with dsms.reset().");
  }
  refuse_reset_of_share(stream);
  runtime::log_stream_control(owned_stream(name, ShareUpdateExclusiveLock), runtime::RecordKind::kReset);
}

void check_start(Oid stream, engine::Time first) {
  for (const runtime::StreamStatus& status : current_status().streams) {
    if (status.relation != stream || first >= engine::shifted(status.clock, -pg::kMostPacketLateness)) continue;
    throw pg::Error(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                    fmt::format("the capture starts at {}, but the clock of stream \"{}\" is at {}",
                                pg::time_text(first), pg::name_of(stream), pg::time_text(status.clock)))
        .hint("Call dsms.reset() on the stream first.");
  }
}

}  // namespace

DSMS_FUNCTION(begin_packets) {
  const std::string name = call.text("stream");
  const pg::StreamEntry stream = writable_packet_stream(name);
  refuse_if_spread(stream.relation, "Send the packets to one of its nodes.");
  refuse_if_fed(stream.relation);
  if (const std::optional<engine::Time> first = call.optional_time("first_time")) {
    runtime::own_gate(stream).finished ? reset_finished(name, stream.relation) : check_start(stream.relation, *first);
  }
  runtime::log_stream_control(stream, runtime::RecordKind::kCapture);
}

}  // namespace dsms::api
