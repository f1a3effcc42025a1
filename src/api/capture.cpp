// Replaying files and capturing from devices.
#include "api/call.hpp"
#include "api/names.hpp"
#include "api/waiting.hpp"
#include "capture_worker/buffer.hpp"
#include "pg/sql.hpp"
#include "runtime/input/writer.hpp"
#include "runtime/shared/control.hpp"

extern "C" {
#include <catalog/pg_authid_d.h>
#include <miscadmin.h>
#include <storage/ipc.h>
#include <tcop/utility.h>
#include <utils/acl.h>
}

namespace dsms::api {

namespace {

namespace board = runtime::board;
using runtime::RecordKind;
using runtime::ReplayResult;

pg::Error source_error(const std::string& sqlstate, const std::string& message, const std::string& hint) {
  pg::Error error(MAKE_SQLSTATE(sqlstate[0], sqlstate[1], sqlstate[2], sqlstate[3], sqlstate[4]), message);
  return hint.empty() ? error : error.hint(hint);
}

// So that a bad path, device, filter or privilege is an error of the call.
void try_to_open(const capture::Task& task) {
  try {
    task.open();
  } catch (const capture::SourceError& error) {
    throw source_error(error.sqlstate, error.what(), error.hint);
  }
}

// The lock lets one call at a time change the stream's sources.
pg::StreamEntry packet_stream(const Call& call) {
  const pg::StreamEntry stream = owned_stream(call.text("stream"), ShareUpdateExclusiveLock);
  if (stream.kind == pg::StreamKind::kPackets) return stream;
  throw pg::Error(ERRCODE_WRONG_OBJECT_TYPE, fmt::format("\"{}\" is not a packet stream", pg::name_of(stream.relation)))
      .hint("Make one with dsms.create_packet_stream().");
}

bool is_captured(Oid stream, const std::optional<std::string>& device) {
  return std::ranges::any_of(pg::all_captures(), [&](const pg::CaptureEntry& capture) {
    return capture.stream == stream && capture.device == device.value_or(capture.device);
  });
}

void withdraw_replay(int /*code*/, Datum stream) {
  board::erase({board::Topic::kReplayRequest, DatumGetObjectId(stream)});
  runtime::wake_worker(true);
}

// A request is on the board for as long as its caller waits, whether that ends by a cancel or with the session.
class PostedReplay {
 public:
  PostedReplay(Oid stream, const runtime::ReplayRequest& request) : stream_(ObjectIdGetDatum(stream)) {
    board::put({board::Topic::kReplayRequest, stream}, request);
    pg::call(before_shmem_exit, withdraw_replay, stream_);
    runtime::wake_worker(true);
  }
  PostedReplay(const PostedReplay&) = delete;
  PostedReplay& operator=(const PostedReplay&) = delete;
  ~PostedReplay() {
    cancel_before_shmem_exit(withdraw_replay, stream_);
    withdraw_replay(0, stream_);
  }

 private:
  Datum stream_;
};

ReplayResult run_replay(Oid stream, const runtime::ReplayRequest& request) {
  const PostedReplay posted(stream, request);
  ReplayResult result;
  runtime::wait_for_worker([&] {
    result = board::get<ReplayResult>({board::Topic::kReplayResult, stream}).value_or(ReplayResult{});
    return result.ticket == request.ticket;
  });
  return result;
}

}  // namespace

DSMS_FUNCTION(replay) {
  pg::call(PreventCommandIfReadOnly, "dsms.replay()");
  if (!pg::call(has_privs_of_role, GetUserId(), ROLE_PG_READ_SERVER_FILES)) {
    throw pg::Error(ERRCODE_INSUFFICIENT_PRIVILEGE, "permission denied to replay a file")
        .detail("Only roles with the privileges of pg_read_server_files may read the server's files.");
  }
  const Oid stream = packet_stream(call).relation;
  check_can_wait("replay");
  if (is_captured(stream, std::nullopt)) {
    throw pg::Error(ERRCODE_OBJECT_IN_USE, fmt::format("stream \"{}\" is being captured", pg::name_of(stream)))
        .hint("Call dsms.stop_capture() first.");
  }
  const runtime::ReplayRequest request{runtime::next_stamp(), call.text("path"),
                                       call.optional_text("filter").value_or(""), call.optional_number("speed"),
                                       call.flag("finish")};
  if (request.speed && !(*request.speed > 0))
    throw pg::Error(ERRCODE_INVALID_PARAMETER_VALUE, "speed must be greater than zero");
  try_to_open({false, request.path, request.filter, request.speed});

  const ReplayResult result = run_replay(stream, request);
  runtime::wait_for_stage(runtime::Stage::kWritten);
  for (const std::string& warning : result.warnings) pg::report(WARNING, pg::Error(ERRCODE_WARNING, warning));
  if (!result.sqlstate.empty()) throw source_error(result.sqlstate, result.error, result.hint);
  if (result.set_aside > 0) {
    pg::report(WARNING, pg::Error(ERRCODE_WARNING, fmt::format("{} of the packets were set aside", result.set_aside))
                            .hint("dsms.rejected_rows says why."));
  }
  warn_of_held_queries();
  call.set_result(result.packets);
}

DSMS_FUNCTION(start_capture) {
  const pg::StreamEntry stream = packet_stream(call);
  const std::string device = call.text("device");
  const std::optional<std::string> filter = call.optional_text("filter");
  if (is_captured(stream.relation, device)) {
    throw pg::Error(ERRCODE_DUPLICATE_OBJECT,
                    fmt::format("stream \"{}\" already captures from \"{}\"", pg::name_of(stream.relation), device));
  }
  try_to_open({true, device, filter.value_or(""), {}});
  if (runtime::own_gate(stream).finished) runtime::log_stream_control(stream, RecordKind::kReset);
  pg::system_sql("INSERT INTO dsms.capture_catalog (relation, device, filter) VALUES ($1, $2, $3)",
                 {stream.relation, device, filter});
  runtime::log_event(RecordKind::kCatalog);
}

DSMS_FUNCTION(stop_capture) {
  const Oid stream = packet_stream(call).relation;
  const std::optional<std::string> device = call.optional_text("device");
  if (pg::system_sql("DELETE FROM dsms.capture_catalog WHERE relation = $1 AND device = coalesce($2, device)",
                     {stream, device}) == 0) {
    throw pg::Error(ERRCODE_UNDEFINED_OBJECT, fmt::format("stream \"{}\" has no capture{}", pg::name_of(stream),
                                                          device ? fmt::format(" from \"{}\"", *device) : ""));
  }
  runtime::log_event(RecordKind::kCatalog);
}

}  // namespace dsms::api
