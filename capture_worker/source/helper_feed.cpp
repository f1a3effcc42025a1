// A device that the capture program has opened for a server that may not.
#include <fmt/core.h>
#include <linux/capability.h>
#include <poll.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <sys/xattr.h>

#include <algorithm>
#include <csignal>
#include <sstream>

#include "capture_worker/source/errors.hpp"
#include "capture_worker/source/helper_protocol.hpp"
#include "capture_worker/source/system.hpp"

namespace dsms::capture {

namespace {

constexpr int kStartTimeoutMilliseconds = 10000;
constexpr const char* kAmbientRemedy =
    "Add AmbientCapabilities=CAP_NET_RAW to the server's service and restart it. It then opens devices itself.";

std::string shell_word(const std::string& text) {
  const auto is_plain = [](uint8_t letter) {
    return std::isalnum(letter) != 0 || std::strchr("/._-", letter) != nullptr;
  };
  if (std::ranges::all_of(text, is_plain)) return text;
  std::string quoted = "'";
  for (const char letter : text) quoted += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
  return quoted + "'";
}

SourceError could_not_run(int error, const std::string& program) {
  SourceError failure = system_error(error, "run the capture program", program);
  if (error == ENOENT) failure.hint = "Install it with \"make install\", as root.";
  if (error == EPERM)
    failure.hint = "Add CAP_NET_RAW to the capability bounding set of the server's service or container.";
  if (error == EACCES) {
    // Changing a file's group takes its capabilities away.
    failure.hint = fmt::format("Run: sudo chgrp {1} {0} && sudo chmod 0750 {0} && sudo setcap cap_net_raw=ep {0}",
                               shell_word(program), getegid());
  }
  return failure;
}

bool has_capability(const std::string& program) {
  vfs_ns_cap_data stored{};
  return getxattr(program.c_str(), "security.capability", &stored, sizeof stored) > 0 &&
         (le32toh(stored.magic_etc) & VFS_CAP_FLAGS_EFFECTIVE) != 0 &&
         (le32toh(stored.data[0].permitted) & CAP_TO_MASK(CAP_NET_RAW)) != 0;
}

std::optional<Obstacle> helper_obstacle(const std::string& program) {
  const auto unable_to_run = [&](int error) {
    const SourceError failure = could_not_run(error, program);
    return Obstacle{failure.what(), failure.hint};
  };
  if (access(program.c_str(), X_OK) != 0) return unable_to_run(errno);
  if (!has_capability(program)) {
    return Obstacle{fmt::format("capture program \"{}\" lacks CAP_NET_RAW", program),
                    "Run: sudo setcap cap_net_raw=ep " + shell_word(program)};
  }
  if (struct statvfs mount{}; statvfs(program.c_str(), &mount) == 0 && (mount.f_flag & ST_NOSUID) != 0) {
    return Obstacle{fmt::format("capture program \"{}\" is on a file system that ignores capabilities", program),
                    kAmbientRemedy};
  }
  if (prctl(PR_CAPBSET_READ, CAP_NET_RAW, 0, 0, 0) == 0) return unable_to_run(EPERM);
  if (prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1) {
    return Obstacle{"the server's programs may not gain capabilities", kAmbientRemedy};
  }
  return std::nullopt;
}

class Child {
 public:
  Child(const DeviceOptions& options, int standard_input) {
    const std::array<const char*, 4> arguments = {options.helper.c_str(), options.device.c_str(),
                                                  options.filter.c_str(), nullptr};
    const std::array<char*, 1> environment = {nullptr};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, standard_input, STDIN_FILENO);
    const int error = posix_spawn(&id_, arguments[0], &actions, nullptr, const_cast<char* const*>(arguments.data()),
                                  environment.data());
    posix_spawn_file_actions_destroy(&actions);
    if (error != 0) throw could_not_run(error, options.helper);
  }
  Child(Child&&) = delete;
  Child& operator=(Child&&) = delete;
  ~Child() {
    kill(id_, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(id_, nullptr, 0));
  }

 private:
  pid_t id_ = 0;
};

class HelperFeed final : public Feed {
 public:
  explicit HelperFeed(const DeviceOptions& options) {
    start(options);
    pollfd answer{socket_.get(), POLLIN, 0};
    TEMP_FAILURE_RETRY(poll(&answer, 1, kStartTimeoutMilliseconds));
    std::array<uint8_t, 4096> body{};
    const std::optional<size_t> size = receive(body);
    if (!size)
      throw SourceError(sqlstate::kIoError, fmt::format("capture program \"{}\" did not answer", options.helper));
    if (report_.failed) throw failure({body.begin(), body.begin() + *size}, options.helper);
  }

  size_t fill(ChunkBuffer& chunk) override {
    const size_t size = receive(chunk).value_or(0);
    if (!report_.failed) return size;
    report_.status.state = LinkState::kGone;
    return 0;
  }

  void set_snap_length(uint32_t length) override {
    if (send(socket_.get(), &length, sizeof length, MSG_DONTWAIT | MSG_NOSIGNAL) < 0)
      report_.status.state = LinkState::kGone;
  }

  const FeedStatus& status() const override { return report_.status; }
  Wait wait() const override { return {socket_.get(), engine::kSecond}; }

 private:
  void start(const DeviceOptions& options) {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0)
      throw could_not_run(errno, options.helper);
    socket_ = Descriptor(ends[0]);
    const Descriptor other_end(ends[1]);
    child_.emplace(options, other_end.get());
  }

  // The size of the next message's body, if there is one.
  std::optional<size_t> receive(std::span<uint8_t> body) {
    const ssize_t size = transfer_report(recvmsg, socket_.get(), report_, body, MSG_DONTWAIT);
    if (size >= static_cast<ssize_t>(sizeof report_)) return size - sizeof report_;
    if (size >= 0 || errno != EAGAIN) report_.status.state = LinkState::kGone;
    return std::nullopt;
  }

  static SourceError failure(const std::string& body, const std::string& program) {
    std::istringstream fields(body);
    std::string code;
    std::string message;
    std::string hint;
    for (std::string* field : {&code, &message, &hint}) std::getline(fields, *field, '\0');
    if (code == sqlstate::kInsufficientPrivilege) hint = helper_obstacle(program).value_or(Obstacle{}).remedy;
    return {code, message, hint};
  }

  Descriptor socket_;
  std::optional<Child> child_;
  Report report_;
};

}  // namespace

std::optional<Obstacle> capture_obstacle(const std::string& helper) {
  // A socket of protocol 0 receives nothing.
  const Descriptor own(socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0));
  return own.get() >= 0 ? std::nullopt : helper_obstacle(helper);
}

std::unique_ptr<Feed> open_through_helper(const DeviceOptions& options) {
  return std::make_unique<HelperFeed>(options);
}

}  // namespace dsms::capture
