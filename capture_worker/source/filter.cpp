#include "capture_worker/source/filter.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "capture_worker/decode/link.hpp"
#include "capture_worker/source/errors.hpp"

namespace dsms::capture {

namespace {

constexpr size_t kLongestExpression = 16384;
constexpr int kAnySnapLength = 262144;

bool has_word(std::string_view text, std::string_view word) {
  const auto in_word = [&](size_t at) {
    return at < text.size() &&
           (std::isalnum(static_cast<uint8_t>(text[at])) != 0 || text[at] == '.' || text[at] == '-');
  };
  for (size_t at = text.find(word); at != std::string_view::npos; at = text.find(word, at + 1)) {
    if ((at == 0 || !in_word(at - 1)) && !in_word(at + word.size())) return true;
  }
  return false;
}

// Loopback frames are filtered as raw IP, because their header depends on the machine that captured them.
int filtered_as(LinkType link) {
  switch (link) {
    case LinkType::kEthernet: return DLT_EN10MB;
    case LinkType::kCooked: return DLT_LINUX_SLL;
    case LinkType::kCooked2: return DLT_LINUX_SLL2;
    default: return DLT_RAW;
  }
}

// Linux offers facts about a packet, such as its direction, at negative offsets.
bool asks_the_kernel(const bpf_insn& instruction) {
  return BPF_CLASS(instruction.code) == BPF_LD && BPF_MODE(instruction.code) == BPF_ABS &&
         static_cast<int32_t>(instruction.k) < 0;
}

}  // namespace

Filter::Filter(std::string expression) : expression_(std::move(expression)), sees_tags_(has_word(expression_, "vlan")) {
  if (expression_.size() > kLongestExpression) {
    throw SourceError(sqlstate::kProgramLimitExceeded,
                      fmt::format("capture filter is longer than {} bytes", kLongestExpression),
                      "Put long lists of addresses in a table, and join the stream with it.");
  }
  if (expression_.find_first_not_of(" \t\r\n") == std::string::npos) expression_.clear();
}

Filter::~Filter() {
  for (auto& [link, compiled] : programs_) pcap_freecode(&compiled);
}

const bpf_program& Filter::program(LinkType link) {
  if (const auto known = programs_.find(link); known != programs_.end()) return known->second;
  const std::unique_ptr<pcap_t, decltype(&pcap_close)> compiler(pcap_open_dead(filtered_as(link), kAnySnapLength),
                                                                pcap_close);
  if (!compiler) throw std::bad_alloc();
  bpf_program compiled{};
  // The optimiser would refuse a filter that can match nothing on one of a file's link types.
  if (pcap_compile(compiler.get(), &compiled, expression_.c_str(), 0, PCAP_NETMASK_UNKNOWN) != 0) {
    throw SourceError(sqlstate::kSyntaxError, fmt::format("invalid capture filter: {}", pcap_geterr(compiler.get())),
                      "Filters are written as for tcpdump, such as 'tcp port 443'; see pcap-filter(7).");
  }
  if (std::any_of(compiled.bf_insns, compiled.bf_insns + compiled.bf_len, asks_the_kernel)) {
    pcap_freecode(&compiled);
    throw SourceError(sqlstate::kFeatureNotSupported, "capture filter tests something that is not in the packet",
                      "Test addresses in place of \"inbound\", \"outbound\" or \"ifindex\".");
  }
  return programs_[link] = compiled;
}

Frame Filter::as_filtered(Frame frame) {
  const LinkType link = frame.interface->link;
  uint32_t removed = 0;
  if (link == LinkType::kLoopback) {
    removed = std::min(kLoopbackHeaderLength, frame.captured);
    frame.data += removed;
  } else if (has_ether_type(link) && !sees_tags_) {
    const LinkHeader header = link_header(link);
    const LinkPayload payload = skip_tags(frame, header);
    if (payload.offset <= header.length) return frame;
    removed = payload.offset - header.length;
    untagged_.assign(frame.data, frame.data + header.length);
    untagged_[header.type_offset] = payload.type >> 8;
    untagged_[header.type_offset + 1] = payload.type & 0xff;
    untagged_.insert(untagged_.end(), frame.data + payload.offset, frame.data + frame.captured);
    frame.data = untagged_.data();
  }
  frame.captured -= removed;
  frame.wire_len -= std::min(removed, frame.wire_len);
  return frame;
}

std::span<Frame> Filter::keep_matches(std::span<Frame> frames) {
  if (expression_.empty()) return frames;
  const auto end = std::remove_if(frames.begin(), frames.end(), [this](const Frame& frame) {
    const Frame seen = as_filtered(frame);
    const pcap_pkthdr header{{}, seen.captured, seen.wire_len};
    return pcap_offline_filter(&program(frame.interface->link), &header, seen.data) == 0;
  });
  return {frames.begin(), end};
}

bool Filter::reads_payload() const {
  return expression_.find('[') != std::string::npos || has_word(expression_, "protochain") ||
         has_word(expression_, "geneve");
}

std::string Filter::kernel_expression(LinkType link) const {
  if (expression_.empty() || sees_tags_) return {};
  if (!has_ether_type(link)) return expression_;
  std::string still_tagged;
  for (const uint16_t type : kTagTypes) still_tagged += fmt::format("ether proto {} or ", type);
  return fmt::format("{}({})", still_tagged, expression_);
}

}  // namespace dsms::capture
