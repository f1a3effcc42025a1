// How the server and the capture program talk: in messages, on a socket that is the program's standard input.
//
// The program sends a Report and a chunk in each message. The first says that the device is open, or why not.
// The server sends snap lengths, as uint32_t. When it closes the socket or dies, the program ends.
#pragma once

#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>

#include "capture_worker/source/feed.hpp"

namespace dsms::capture {

struct Report {
  FeedStatus status;
  bool failed = false;  // in place of a chunk come a SQLSTATE, a message and a hint, each ended by a zero byte
};

// Calls `transfer`, which is sendmsg or recvmsg.
template <typename Transfer>
ssize_t transfer_report(Transfer transfer, int socket, Report& report, std::span<uint8_t> body, int flags) {
  std::array<iovec, 2> parts = {{{&report, sizeof report}, {body.data(), body.size()}}};
  msghdr message{};
  message.msg_iov = parts.data();
  message.msg_iovlen = parts.size();
  return TEMP_FAILURE_RETRY(transfer(socket, &message, flags));
}

}  // namespace dsms::capture
