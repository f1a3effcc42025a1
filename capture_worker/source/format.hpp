// The file formats. They find frames in bytes, and copy none.
#pragma once

#include <memory>
#include <string>

#include "capture_worker/decode/frame.hpp"

namespace dsms::capture {

// Above any real packet, offloaded ones included. A greater length is refused before anything is read or allocated.
constexpr uint32_t kLargestPacket = uint32_t{1} << 20;

class Format {
 public:
  virtual ~Format() = default;

  // Consumes whole records from the front of `input`, and returns how many `frames` it has set. They are valid until
  // the next call. A damaged record throws SourceError, but only once the frames before it have been returned.
  virtual size_t parse(Octets& input, std::span<Frame> frames) = 0;
};

// These return nullptr unless `magic`, the file's first four bytes as a big-endian number, is theirs.
std::unique_ptr<Format> pcap_format(uint32_t magic, const std::string& path);
std::unique_ptr<Format> pcapng_format(uint32_t magic, const std::string& path);

}  // namespace dsms::capture
