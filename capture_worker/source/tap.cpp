// A device, opened through libpcap.
#include <fmt/core.h>
#include <linux/filter.h>
#include <linux/if_packet.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>

#include "capture_worker/source/errors.hpp"
#include "capture_worker/source/feed.hpp"
#include "capture_worker/source/filter.hpp"
#include "capture_worker/source/system.hpp"

namespace dsms::capture {

namespace {

// The kernel hands over a block of 128 KiB when it is full or this old, so a reader can stall for seconds.
constexpr int kBufferSize = 32 << 20;
constexpr engine::Duration kBlockTimeout = 32 * engine::kMillisecond;
// A block may miss one firing of the timer, which itself is coarse.
static_assert(3 * kBlockTimeout <= kKernelDelay);

// The kernel shows each loopback packet twice. libpcap hides the first, but would count it when it is dropped.
constexpr auto kSkipOutgoingLoopback = std::to_array<sock_filter>({
    {BPF_LD | BPF_W | BPF_ABS, 0, 0, static_cast<uint32_t>(SKF_AD_OFF + SKF_AD_PKTTYPE)},
    {BPF_JMP | BPF_JEQ | BPF_K, 0, 3, PACKET_OUTGOING},
    {BPF_LD | BPF_W | BPF_ABS, 0, 0, static_cast<uint32_t>(SKF_AD_OFF + SKF_AD_HATYPE)},
    {BPF_JMP | BPF_JEQ | BPF_K, 0, 1, ARPHRD_LOOPBACK},
    {BPF_RET | BPF_K, 0, 0, 0},
});

class Tap final : public Feed {
 public:
  explicit Tap(std::string device) : device_(std::move(device)) {
    // libpcap also knows names that are not network interfaces, such as D-Bus and USB.
    if (device_ != "any" && if_nametoindex(device_.c_str()) == 0) fail(PCAP_ERROR_NO_SUCH_DEVICE);
    std::array<char, PCAP_ERRBUF_SIZE> fault{};
    handle_.reset(pcap_create(device_.c_str(), fault.data()));
    if (!handle_) throw SourceError(sqlstate::kIoError, could_not_open(fault.data()));
    pcap_set_snaplen(handle_.get(), kLongestSnap);
    pcap_set_promisc(handle_.get(), 1);
    pcap_set_buffer_size(handle_.get(), kBufferSize);
    pcap_set_timeout(handle_.get(), kBlockTimeout / engine::kMillisecond);
    if (const int result = pcap_activate(handle_.get()); result < 0) fail(result);
    if (pcap_setnonblock(handle_.get(), 1, fault.data()) != 0)
      throw SourceError(sqlstate::kIoError, could_not_open(fault.data()));
    status_.link = supported_link_type(pcap_datalink(handle_.get()), device_);
  }

  // The kernel's filter only saves work: the user's is applied to whatever it passes.
  void install_filter(const std::string& expression) {
    Filter filter(expression);
    filter.check(status_.link);
    std::vector<sock_filter> program = kernel_program(filter.kernel_expression(status_.link));
    program_.assign(kSkipOutgoingLoopback.begin(), kSkipOutgoingLoopback.end());
    program_.insert(program_.end(), program.begin(), program.end());
    set_snap_length(kLongestSnap);
  }

  // A filter returns the number of bytes to keep. pcap_setfilter would discard packets while it changes filters.
  void set_snap_length(uint32_t length) override {
    for (sock_filter& instruction : program_) {
      if (instruction.code == (BPF_RET | BPF_K) && instruction.k != 0) instruction.k = length;
    }
    const sock_fprog program{static_cast<uint16_t>(program_.size()), program_.data()};
    if (setsockopt(pcap_fileno(handle_.get()), SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof program) != 0) {
      throw system_error(errno, "set the filter of device", device_);
    }
    status_.snap_length = length;
  }

  size_t fill(ChunkBuffer& chunk) override {
    Output output{handle_.get(), chunk.data(), chunk.data() + chunk.size()};
    const engine::Time start = time_of_day();
    int result = 0;
    do {
      result = pcap_dispatch(handle_.get(), -1, append_record, reinterpret_cast<u_char*>(&output));
      // A request to stop may be left over from the last chunk.
    } while (output.has_room() && (result > 0 || result == PCAP_ERROR_BREAK));
    if (result == PCAP_ERROR && !failed_at_) failed_at_ = steady_time();
    const size_t size = output.next - chunk.data();
    status_.read_through = std::max(status_.read_through, output.has_room() ? start : output.last_time);
    count_drops();
    // The last packets of a deleted device are still in a block that has yet to time out.
    if (failed_at_ && size == 0 && steady_time() > *failed_at_ + kKernelDelay) {
      status_.state = LinkState::kGone;
    } else {
      status_.state = is_down() ? LinkState::kDown : LinkState::kUp;
    }
    return size;
  }

  const FeedStatus& status() const override { return status_; }
  Wait wait() const override { return {is_down() ? -1 : pcap_get_selectable_fd(handle_.get()), kQuietInterval}; }

 private:
  struct Output {
    pcap_t* handle;
    uint8_t* next;
    uint8_t* end;
    engine::Time last_time = engine::kBeginning;

    bool has_room() const { return static_cast<size_t>(end - next) >= sizeof(Record) + kLongestSnap; }
  };

  static void append_record(u_char* argument, const pcap_pkthdr* header, const u_char* data) {
    Output& output = *reinterpret_cast<Output*>(argument);
    const Record record{engine::kUnixEpoch + header->ts.tv_sec * engine::kSecond + header->ts.tv_usec,
                        std::min(header->caplen, kLongestSnap), header->len};
    std::memcpy(output.next, &record, sizeof record);
    std::memcpy(output.next + sizeof record, data, record.captured);
    output.next += sizeof record + record.captured;
    output.last_time = record.time;
    if (!output.has_room()) pcap_breakloop(output.handle);
  }

  // The kernel counts from the last time that it was asked. pcap_stats would also read files in /sys.
  void count_drops() {
    tpacket_stats counts{};
    socklen_t size = sizeof counts;
    if (getsockopt(pcap_fileno(handle_.get()), SOL_PACKET, PACKET_STATISTICS, &counts, &size) == 0) {
      status_.dropped += counts.tp_drops;
    }
  }

  // libpcap asks to be polled while the link is down, since nothing would wake it if the device were deleted.
  bool is_down() const { return failed_at_ || pcap_get_required_select_timeout(handle_.get()) != nullptr; }

  // libpcap adapts a program to cooked devices as it installs it, so it is read back from the socket.
  // One that the kernel cannot take is replaced by one that passes everything.
  std::vector<sock_filter> kernel_program(const std::string& expression) {
    std::vector<sock_filter> program(BPF_MAXINSNS - kSkipOutgoingLoopback.size());
    socklen_t count = program.size();
    bpf_program compiled{};
    const bool installed =
        !expression.empty() &&
        pcap_compile(handle_.get(), &compiled, expression.c_str(), 1, PCAP_NETMASK_UNKNOWN) == 0 &&
        pcap_setfilter(handle_.get(), &compiled) == 0 &&
        getsockopt(pcap_fileno(handle_.get()), SOL_SOCKET, SO_GET_FILTER, program.data(), &count) == 0 && count > 0;
    pcap_freecode(&compiled);
    if (!installed) return {{BPF_RET | BPF_K, 0, 0, kLongestSnap}};
    program.resize(count);
    return program;
  }

  std::string could_not_open(std::string_view cause) const {
    return fmt::format("could not capture on device \"{}\": {}", device_, cause);
  }

  [[noreturn]] void fail(int result) const {
    switch (result) {
      case PCAP_ERROR_NO_SUCH_DEVICE:
        throw SourceError(sqlstate::kUndefinedObject, fmt::format("network device \"{}\" does not exist", device_),
                          "\"ip link\" on the server lists its devices; \"any\" stands for all of them.");
      case PCAP_ERROR_IFACE_NOT_UP:
        throw SourceError(sqlstate::kNotInPrerequisiteState, could_not_open("it is down"),
                          fmt::format("Run: sudo ip link set {} up", device_));
      case PCAP_ERROR_PERM_DENIED:
      case PCAP_ERROR_PROMISC_PERM_DENIED:
        throw SourceError(sqlstate::kInsufficientPrivilege, could_not_open("permission denied"));
      default: throw SourceError(sqlstate::kIoError, could_not_open(pcap_geterr(handle_.get())));
    }
  }

  std::string device_;
  std::unique_ptr<pcap_t, decltype(&pcap_close)> handle_{nullptr, pcap_close};
  std::vector<sock_filter> program_;
  FeedStatus status_;
  std::optional<engine::Duration> failed_at_;
};

}  // namespace

std::unique_ptr<Feed> open_tap(const std::string& device, const std::string& filter, void (*on_opened)()) {
  auto tap = std::make_unique<Tap>(device);
  if (on_opened != nullptr) on_opened();
  tap->install_filter(filter);
  return tap;
}

}  // namespace dsms::capture
