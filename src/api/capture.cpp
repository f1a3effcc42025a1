// Replaying files, following directories and capturing from devices.
#include "api/capture.hpp"

#include "api/call.hpp"
#include "api/cluster.hpp"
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
using capture::SourceKind;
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
  refuse_if_spread(stream.relation, "Call this on each node.");
  if (stream.kind == pg::StreamKind::kPackets) return stream;
  throw not_a_packet_stream(pg::name_of(stream.relation));
}

std::vector<pg::CaptureEntry> sources_of(Oid stream) {
  std::vector<pg::CaptureEntry> sources = pg::all_captures();
  std::erase_if(sources, [&](const pg::CaptureEntry& source) { return source.stream != stream; });
  return sources;
}

pg::Error in_use(const pg::CaptureEntry& source) {
  const std::string stream = pg::name_of(source.stream);
  if (source.is_device) {
    return pg::Error(ERRCODE_OBJECT_IN_USE, fmt::format("stream \"{}\" is being captured", stream))
        .hint("Call dsms.stop_capture() first.");
  }
  return pg::Error(ERRCODE_OBJECT_IN_USE, fmt::format("stream \"{}\" is following \"{}\"", stream, source.name))
      .hint("Call dsms.stop_following() first.");
}

void check_may_read_files() {
  if (pg::call(has_privs_of_role, GetUserId(), ROLE_PG_READ_SERVER_FILES)) return;
  throw pg::Error(ERRCODE_INSUFFICIENT_PRIVILEGE, "permission denied to read capture files")
      .detail("Only roles with the privileges of pg_read_server_files may read the server's files.");
}

// One that lasts until it is stopped.
void add_source(const pg::StreamEntry& stream, const capture::Task& task) {
  try_to_open(task);
  if (runtime::own_gate(stream).finished) {
    refuse_reset_of_share(stream.relation);
    runtime::log_stream_control(stream, RecordKind::kReset);
  }
  pg::system_sql("INSERT INTO dsms.capture_catalog (relation, name, filter, is_device) VALUES ($1, $2, $3, $4)",
                 {stream.relation, task.name, task.filter, task.kind == SourceKind::kDevice});
  runtime::log_event(RecordKind::kCatalog);
}

// Without a name, all of that kind. Returns whether there were any.
bool remove_sources(Oid stream, bool is_device, const std::optional<std::string>& name) {
  runtime::log_event(RecordKind::kCatalog);
  return pg::system_sql(
             "DELETE FROM dsms.capture_catalog WHERE relation = $1 AND is_device = $2 AND name = coalesce($3, name)",
             {stream, is_device, name}) > 0;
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

pg::Error not_a_packet_stream(const std::string& name) {
  return pg::Error(ERRCODE_WRONG_OBJECT_TYPE, fmt::format("\"{}\" is not a packet stream", name))
      .hint("Make one with dsms.create_packet_stream().");
}

void refuse_if_fed(Oid stream) {
  if (const auto sources = sources_of(stream); !sources.empty()) throw in_use(sources.front());
}

DSMS_FUNCTION(replay) {
  pg::call(PreventCommandIfReadOnly, "dsms.replay()");
  check_may_read_files();
  const pg::StreamEntry entry = packet_stream(call);
  const Oid stream = entry.relation;
  check_can_wait("replay");
  if (runtime::own_gate(entry).finished) refuse_reset_of_share(stream);
  refuse_if_fed(stream);
  const runtime::ReplayRequest request{runtime::next_stamp(), call.text("path"),
                                       call.optional_text("filter").value_or(""), call.optional_number("speed"),
                                       call.flag("finish")};
  try_to_open({SourceKind::kFile, request.path, request.filter, request.speed});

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

DSMS_FUNCTION(start_following) {
  check_may_read_files();
  const pg::StreamEntry stream = packet_stream(call);
  refuse_if_fed(stream.relation);
  add_source(stream, {SourceKind::kDirectory, call.text("path"), call.optional_text("filter").value_or("")});
}

DSMS_FUNCTION(stop_following) {
  const Oid stream = packet_stream(call).relation;
  if (remove_sources(stream, false, std::nullopt)) return;
  throw pg::Error(ERRCODE_UNDEFINED_OBJECT, fmt::format("stream \"{}\" is following no files", pg::name_of(stream)));
}

DSMS_FUNCTION(start_capture) {
  const pg::StreamEntry stream = packet_stream(call);
  const std::string device = call.text("device");
  for (const pg::CaptureEntry& source : sources_of(stream.relation)) {
    if (!source.is_device) throw in_use(source);
    if (source.name != device) continue;
    throw pg::Error(ERRCODE_DUPLICATE_OBJECT,
                    fmt::format("stream \"{}\" already captures from \"{}\"", pg::name_of(stream.relation), device));
  }
  add_source(stream, {SourceKind::kDevice, device, call.optional_text("filter").value_or("")});
}

DSMS_FUNCTION(stop_capture) {
  const Oid stream = packet_stream(call).relation;
  const std::optional<std::string> device = call.optional_text("device");
  if (remove_sources(stream, true, device)) return;
  throw pg::Error(ERRCODE_UNDEFINED_OBJECT, fmt::format("stream \"{}\" has no capture{}", pg::name_of(stream),
                                                        device ? fmt::format(" from \"{}\"", *device) : ""));
}

}  // namespace dsms::api
