// Each test runs in a child process with a network namespace of its own, where packets sent on "near" reach "far".
#include <gtest/gtest.h>
#include <linux/capability.h>
#include <linux/if_packet.h>
#include <net/if.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <filesystem>
#include <fstream>

#include "capture_worker/source/system.hpp"
#include "regress/unit/packet_builder.hpp"
#include "regress/unit/packet_rows.hpp"

namespace dsms::craft {
namespace {

enum class Access { kDirect, kThroughHelper };

void shell(const std::string& command) {
  // NOLINTNEXTLINE(bugprone-command-processor): the commands are the tests' own
  ASSERT_EQ(std::system(("PATH=$PATH:/sbin; " + command).c_str()), 0) << command;
}

void add_devices() { shell("ip link add near type veth peer name far && ip link set near up && ip link set far up"); }

void enter_namespace() {
  const std::string users = "0 " + std::to_string(geteuid()) + " 1";
  ASSERT_EQ(unshare(geteuid() == 0 ? CLONE_NEWNET : CLONE_NEWNET | CLONE_NEWUSER), 0) << "no network namespace";
  if (geteuid() != 0) std::ofstream("/proc/self/uid_map") << users;
  // Otherwise the kernel sends packets of its own.
  std::ofstream("/proc/sys/net/ipv6/conf/default/disable_ipv6") << 1;
  shell("ip link set lo up");
  add_devices();
}

// Programs that this process starts get the capability back, as it is root's.
void set_may_capture(bool allowed) {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
  syscall(SYS_capget, &header, sets.data());
  sets[0].effective = sets[0].permitted & ~(allowed ? 0 : CAP_TO_MASK(CAP_NET_RAW));
  ASSERT_EQ(syscall(SYS_capset, &header, sets.data()), 0);
}

std::string helper() { return std::filesystem::read_symlink("/proc/self/exe").replace_filename("stream_dsms_capture"); }

std::unique_ptr<capture::PacketSource> open(const std::string& device, const std::string& filter = {}) {
  return capture::open_device({device, filter, helper()});
}

class Devices : public testing::TestWithParam<Access> {
 protected:
  void in_namespace(const std::function<void()>& body) {
    std::fflush(nullptr);
    const pid_t child = fork();
    if (child == 0) {
      EXPECT_NO_THROW(prepare_and_run(body));
      std::fflush(nullptr);
      _exit(HasFailure() ? 1 : 0);
    }
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
  }

  void send(const std::string& frame, size_t copies = 1, const char* device = "near") const {
    sockaddr_ll address{};
    address.sll_ifindex = static_cast<int>(if_nametoindex(device));
    for (size_t i = 0; i < copies; ++i) {
      ASSERT_GT(
          sendto(sender_.get(), frame.data(), frame.size(), 0, reinterpret_cast<sockaddr*>(&address), sizeof address),
          0);
    }
  }

 private:
  void prepare_and_run(const std::function<void()>& body) {
    ASSERT_NO_FATAL_FAILURE(enter_namespace());
    sender_ = capture::Descriptor(socket(AF_PACKET, SOCK_RAW, 0));
    set_may_capture(GetParam() == Access::kDirect);
    body();
  }

  capture::Descriptor sender_;
};

TEST_P(Devices, FiltersPickTheSamePacketsLiveAndFromAFile) {
  in_namespace([this] {
    const std::vector<std::string> frames = {
        ethernet(0x0800, ipv4(6, tcp(1))),
        ethernet(0x8100, tag(5, 0x0800, ipv4(6, tcp(2)))),
        ethernet(0x88a8, tag(6, 0x8100, tag(5, 0x86dd, ipv6(6, tcp(3))))),
        ethernet(0x8100, tag(5, 0x0800, ipv4(17, udp(4)))),
        udp_frame(5, std::string(1000, 'x')),
    };
    const std::string path = testing::TempDir() + "filtered." + std::to_string(getpid());
    std::ofstream file(path);
    file << Pcap().header();
    for (const std::string& frame : frames) file << Pcap().record(frame) << std::flush;
    const std::vector<std::pair<std::string, Rows>> cases = {
        {"tcp", {"1 -", "2 5", "3 6"}}, {"not tcp", {"4 5", "5 -"}},  {"vlan 5", {"2 5", "4 5"}},
        {"vlan and udp", {"4 5"}},      {"not vlan", {"1 -", "5 -"}}, {"udp[900] = 120", {"5 -"}},
    };
    for (const auto& [filter, expected] : cases) {
      const auto source = open("far", filter);
      read_ready(*source, "ts");
      for (const std::string& frame : frames) send(frame);
      EXPECT_EQ(read_rows(*source, "dst_port vlan", expected.size()), expected) << filter;
      EXPECT_EQ(read_ready(*capture::open_files({path, filter, {}, false}), "dst_port vlan"), expected) << filter;
    }
    std::filesystem::remove(path);
  });
}

TEST_P(Devices, PacketsSentAreRowsPlusDropsUnderOverload) {
  in_namespace([this] {
    constexpr size_t kSent = 40000;
    for (const char* device : {"lo", "any"}) {
      const auto source = open(device, "udp");
      send(udp_frame(9, std::string(1400, 'x')), kSent, "lo");
      const Rows rows =
          read_until(*source, "ts", [&](size_t count) { return count + source->status().dropped >= kSent; });
      EXPECT_GT(source->status().dropped, 0);
      EXPECT_EQ(rows.size() + source->status().dropped, kSent);
      EXPECT_EQ(source->status().packets, rows.size());
    }
  });
}

TEST_P(Devices, TheSnapLengthWidensWithoutLoss) {
  in_namespace([this] {
    const auto source = open("far");
    const std::string hello = ethernet(0x0800, ipv4(6, tcp(443, client_hello("example.org"))));
    send(hello);
    EXPECT_EQ(read_rows(*source, "interface dst_port", 1), Rows{"far 443"});
    send(hello, 100);
    read_rows(*source, "tls_server_name", 100);
    read_until(*source, "tls_server_name", [&](size_t) { return source->status().keeps_names; });
    send(hello);
    EXPECT_EQ(read_rows(*source, "tls_server_name", 1), Rows{"example.org"});
    EXPECT_EQ(source->status().packets, 102);
    read_ready(*source, "dst_port");
    EXPECT_FALSE(source->status().keeps_names);
  });
}

TEST_P(Devices, ItIsReadThroughATimeOnlyOnceAllEarlierPacketsAreOut) {
  in_namespace([this] {
    constexpr size_t kSent = 5000;
    const auto source = open("far");
    send(udp_frame(9, std::string(100, 'x')), kSent);
    const engine::Time settled = capture::time_of_day() + capture::kKernelDelay;
    while (capture::time_of_day() < settled) usleep(1000);
    size_t count = 0;
    while (source->status().read_through < settled) count += source->read(0, 7).size();
    EXPECT_EQ(count, kSent);
  });
}

TEST_P(Devices, CaptureOutlivesALinkThatGoesDownOrVanishes) {
  in_namespace([this] {
    const auto source = open("far");
    const auto await_link = [&](bool down) {
      read_until(*source, "ts", [&](size_t) { return source->status().down == down; });
    };
    shell("ip link set far down");
    await_link(true);
    shell("ip link set far up");
    await_link(false);
    send(udp_frame(1), 1, "far");
    shell("ip link delete near");
    EXPECT_EQ(read_until(*source, "dst_port", [&](size_t) { return !source->take_warnings().empty(); }), Rows{"1"});
    EXPECT_TRUE(source->status().down);
    add_devices();
    await_link(false);
    send(udp_frame(2));
    EXPECT_EQ(read_rows(*source, "dst_port", 1), Rows{"2"});
  });
}

TEST_P(Devices, FaultsAreErrorsOfTheOpening) {
  in_namespace([] {
    EXPECT_EQ(error_of([] { open("absent"); }).substr(0, 5), "42704");
    EXPECT_EQ(error_of([] { open("far", "port"); }).substr(0, 5), "42601");
    shell("ip link set far down");
    EXPECT_EQ(error_of([] { open("far"); }).substr(0, 5), "55000");
    set_may_capture(false);
    EXPECT_EQ(error_of([] { capture::open_device({"lo", "", helper() + ".absent"}); }).substr(0, 5), "58P01");
    ASSERT_EQ(prctl(PR_CAPBSET_DROP, CAP_NET_RAW), 0);
    const std::string error = error_of([] { open("lo"); });
    EXPECT_TRUE(error.starts_with(
        "42501: could not capture on device \"lo\": permission denied; Run: sudo setcap cap_net_raw=ep "))
        << error;
    EXPECT_EQ(waitpid(-1, nullptr, WNOHANG), -1) << "a helper is left";
  });
}

INSTANTIATE_TEST_SUITE_P(Capture, Devices, testing::Values(Access::kDirect, Access::kThroughHelper),
                         [](const auto& test) { return test.param == Access::kDirect ? "Direct" : "ThroughHelper"; });

}  // namespace
}  // namespace dsms::craft
