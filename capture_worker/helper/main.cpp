// stream_dsms_capture DEVICE FILTER
//
// The only part of stream_dsms that holds CAP_NET_RAW, and only until the device is open. The server gets packets
// from it but never the socket, with which it could send them too.
#include <fmt/core.h>
#include <linux/capability.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <algorithm>
#include <csignal>
#include <cstdio>

#include "capture_worker/source/errors.hpp"
#include "capture_worker/source/helper_protocol.hpp"

namespace dsms::capture {

namespace {

constexpr int kServer = STDIN_FILENO;

void drop_capabilities() {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> none{};
  if (syscall(SYS_capset, &header, none.data()) != 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0) {
    throw system_error(errno, "drop capability", "CAP_NET_RAW");
  }
}

// Blocks while the server is behind. Meanwhile the kernel buffers packets, and counts those that it cannot.
bool send_report(Report report, std::span<uint8_t> body = {}) {
  return transfer_report(sendmsg, kServer, report, body, MSG_NOSIGNAL) >= 0;
}

// Returns false if the server has gone.
bool wait_and_obey(Feed& feed, Wait wait) {
  std::array<pollfd, 2> events = {{{kServer, POLLIN, 0}, {wait.descriptor, POLLIN, 0}}};
  poll(events.data(), events.size(), static_cast<int>(wait.at_most / engine::kMillisecond));
  if (events[0].revents == 0) return true;
  uint32_t snap_length = 0;
  if (recv(kServer, &snap_length, sizeof snap_length, 0) != sizeof snap_length) return false;
  feed.set_snap_length(std::clamp<uint32_t>(snap_length, 1, kLongestSnap));
  return true;
}

void relay(Feed& feed) {
  static ChunkBuffer chunk;
  size_t size = 0;
  while (send_report({feed.status()}, std::span(chunk).first(size)) && feed.status().state != LinkState::kGone &&
         wait_and_obey(feed, size > sizeof chunk / 2 ? Wait{} : feed.wait())) {
    size = feed.fill(chunk);
  }
}

int run(const char* device, const char* filter) {
  closefrom(STDERR_FILENO + 1);
  sigset_t no_signals;
  sigemptyset(&no_signals);
  sigprocmask(SIG_SETMASK, &no_signals, nullptr);
  try {
    relay(*open_tap(device, filter, drop_capabilities));
    return 0;
  } catch (const SourceError& error) {
    std::string body = fmt::format("{1}{0}{2}{0}{3}{0}", '\0', error.sqlstate, error.what(), error.hint);
    send_report({{}, true}, {reinterpret_cast<uint8_t*>(body.data()), body.size()});
    return 1;
  }
}

}  // namespace

}  // namespace dsms::capture

int main(int argc, char** argv) {
  if (argc != 3) {
    std::fputs("stream_dsms_capture is started by the stream_dsms extension; see dsms.start_capture().\n", stderr);
    return 2;
  }
  try {
    return dsms::capture::run(argv[1], argv[2]);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "stream_dsms_capture: %s\n", error.what());
    return 1;
  }
}
