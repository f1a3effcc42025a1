#include "client/common/interrupt.hpp"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <thread>

namespace dsms::client {

namespace {

constexpr unsigned kSecondsToStop = 5;

// Never destroyed, since the thread that waits for signals outlives main().
std::stop_source& stop_requests = *new std::stop_source;
int interrupt_event = -1;

}  // namespace

void catch_interrupts() {
  std::signal(SIGPIPE, SIG_IGN);
  interrupt_event = eventfd(0, EFD_CLOEXEC);
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::thread([signals] {
    int received = 0;
    sigwait(&signals, &received);
    pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
    alarm(kSecondsToStop);
    stop_requests.request_stop();
    eventfd_write(interrupt_event, 1);
    for (;;) pause();
  }).detach();
}

std::stop_token interrupt_token() { return stop_requests.get_token(); }

bool wait_readable(int descriptor, std::chrono::milliseconds time) {
  std::array<pollfd, 2> watched{{{descriptor, POLLIN, 0}, {interrupt_event, POLLIN, 0}}};
  return poll(watched.data(), watched.size(), static_cast<int>(time.count())) > 0 && watched[1].revents == 0;
}

}  // namespace dsms::client
