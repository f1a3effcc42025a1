// pcapng: sections of typed blocks. Each section has its own byte order and interfaces.
#include <algorithm>
#include <vector>

#include "capture_worker/decode/names.hpp"
#include "capture_worker/source/errors.hpp"
#include "capture_worker/source/format.hpp"

namespace dsms::capture {

namespace {

enum BlockType : uint32_t {
  kInterfaceDescription = 1,
  kObsoletePacket = 2,
  kSimplePacket = 3,
  kEnhancedPacket = 6,
  kSectionHeader = 0x0a0d0d0a,
};

enum InterfaceOption : uint16_t { kEndOfOptions = 0, kName = 2, kResolution = 9, kTimeOffset = 14 };

constexpr uint32_t kByteOrderMagic = 0x1a2b3c4d;
constexpr size_t kBlockOverhead = 12;  // the type, and the length before and after the body
constexpr size_t kLargestBlock = size_t{16} << 20;
constexpr size_t kMostInterfaces = 65536;
constexpr size_t kLongestName = 256;

using Wide = __int128;

struct Description {
  uint16_t link_number = 0;
  uint32_t snap_length = 0;
  uint64_t units_per_second = engine::kSecond;
  int64_t offset_seconds = 0;
  Interface interface;
  bool link_checked = false;  // a link type is refused only if a packet has it

  engine::Time time_of(uint64_t units) const {
    constexpr uint64_t kNanoseconds = 1000 * engine::kSecond;
    Wide microseconds = units;
    if (units_per_second == kNanoseconds) {
      microseconds = units / 1000;
    } else if (units_per_second != engine::kSecond) {
      microseconds = microseconds * engine::kSecond / units_per_second;
    }
    microseconds += Wide{offset_seconds} * engine::kSecond + engine::kUnixEpoch;
    // Absurd times stay absurd, but within what a timestamptz holds.
    return static_cast<engine::Time>(
        std::clamp<Wide>(microseconds, -engine::kLongestDuration, engine::kLongestDuration));
  }
};

class PcapngFormat final : public Format {
 public:
  explicit PcapngFormat(std::string path) : path_(std::move(path)) {}

  size_t parse(Octets& input, std::span<Frame> frames) override {
    size_t count = 0;
    try {
      while (count < frames.size() && input.size() >= kBlockOverhead) {
        const uint32_t type = word(input.data());
        // These change the interfaces, to which the frames so far point.
        if (count > 0 && (type == kSectionHeader || type == kInterfaceDescription)) break;
        if (type == kSectionHeader) order_ = byte_order(input);
        const size_t length = word(&input[4]);
        require(length >= kBlockOverhead && length % 4 == 0 && length <= kLargestBlock,
                "a block's length is impossible");
        if (length > input.size()) break;
        require(word(&input[length - 4]) == length, "a block's two lengths differ");
        if (parse_block(type, input.subspan(8, length - kBlockOverhead), frames[count])) ++count;
        input = input.subspan(length);
      }
    } catch (const SourceError&) {
      if (count == 0) throw;
    }
    return count;
  }

 private:
  uint16_t half_word(const uint8_t* at) const { return load<uint16_t>(at, order_); }
  uint32_t word(const uint8_t* at) const { return load<uint32_t>(at, order_); }

  void require(bool condition, const char* fault) const {
    if (!condition) throw damaged_file(path_, fault);
  }

  std::endian byte_order(Octets section) const {
    const auto magic = load<uint32_t>(&section[8]);
    require(magic == kByteOrderMagic || magic == __builtin_bswap32(kByteOrderMagic), "a section's header is invalid");
    return magic == kByteOrderMagic ? std::endian::big : std::endian::little;
  }

  // Returns whether the block is a packet.
  bool parse_block(uint32_t type, Octets body, Frame& frame) {
    switch (type) {
      case kEnhancedPacket:
      case kObsoletePacket: frame = packet(type, body); return true;
      case kSimplePacket: frame = simple_packet(body); return true;
      case kInterfaceDescription: add_interface(body); return false;
      case kSectionHeader:
        require(body.size() >= 16 && half_word(&body[4]) == 1, "its pcapng version is unknown");
        descriptions_.clear();
        return false;
      default: return false;
    }
  }

  void add_interface(Octets body) {
    require(body.size() >= 8, "an interface's description is too short");
    require(descriptions_.size() < kMostInterfaces, "it has too many interfaces");
    Description description;
    description.link_number = half_word(body.data());
    description.snap_length = word(&body[4]);
    for (Octets options = body.subspan(8); options.size() >= 4 && half_word(options.data()) != kEndOfOptions;) {
      const size_t length = half_word(&options[2]);
      require(4 + length <= options.size(), "an option is longer than its block");
      apply_option(half_word(options.data()), options.subspan(4, length), description);
      options = options.subspan(4 + (length + 3) / 4 * 4);
    }
    descriptions_.push_back(std::move(description));
  }

  void apply_option(uint16_t code, Octets value, Description& description) const {
    if (code == kName) {
      const size_t length = std::ranges::find(value, 0) - value.begin();
      description.interface.name = printable(value.first(std::min(length, kLongestName)));
    } else if (code == kTimeOffset && value.size() == 8) {
      description.offset_seconds = static_cast<int64_t>(load<uint64_t>(value.data(), order_));
    } else if (code == kResolution && value.size() == 1) {
      const uint64_t base = (value[0] & 0x80) != 0 ? 2 : 10;
      uint64_t& units = description.units_per_second = 1;
      for (int exponent = value[0] & 0x7f; exponent > 0; --exponent) {
        require(!__builtin_mul_overflow(units, base, &units), "an interface's time resolution is impossible");
      }
    }
  }

  const Description& described(uint32_t index) {
    require(index < descriptions_.size(), "a packet's interface is not described");
    Description& description = descriptions_[index];
    if (!description.link_checked) {
      description.interface.link = supported_link_type(description.link_number, path_);
      description.link_checked = true;
    }
    return description;
  }

  Frame packet(uint32_t type, Octets body) {
    constexpr size_t kHeaderLength = 20;
    require(body.size() >= kHeaderLength, "a packet's block is too short");
    const Description& source = described(type == kEnhancedPacket ? word(body.data()) : half_word(body.data()));
    const uint32_t captured = word(&body[12]);
    require(captured <= body.size() - kHeaderLength && captured <= kLargestPacket, "a packet's length is impossible");
    last_time_ = source.time_of(uint64_t{word(&body[4])} << 32 | word(&body[8]));
    return {body.data() + kHeaderLength, captured, word(&body[16]), last_time_, &source.interface};
  }

  // It has no time of its own, and takes that of the packet before it.
  Frame simple_packet(Octets body) {
    require(body.size() >= 4, "a packet's block is too short");
    const Description& source = described(0);
    const uint32_t wire_len = word(body.data());
    const uint32_t snap_length = source.snap_length == 0 ? kLargestPacket : source.snap_length;
    const uint32_t captured = std::min({wire_len, snap_length, static_cast<uint32_t>(body.size() - 4)});
    return {body.data() + 4, captured, wire_len, last_time_, &source.interface};
  }

  std::string path_;
  std::endian order_ = std::endian::little;
  std::vector<Description> descriptions_;
  engine::Time last_time_ = engine::kUnixEpoch;
};

}  // namespace

std::unique_ptr<Format> pcapng_format(uint32_t magic, const std::string& path) {
  return magic == kSectionHeader ? std::make_unique<PcapngFormat>(path) : nullptr;
}

}  // namespace dsms::capture
