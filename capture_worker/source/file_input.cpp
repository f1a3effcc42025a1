#include "capture_worker/source/file_input.hpp"

#define ZLIB_CONST
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <zlib.h>
#include <zstd.h>

#include <cerrno>

#include "capture_worker/source/errors.hpp"

namespace dsms::capture {

class Decompressor {
 public:
  Decompressor() = default;
  Decompressor(Decompressor&&) = delete;
  Decompressor& operator=(Decompressor&&) = delete;
  virtual ~Decompressor() = default;

  // Consumes the front of `input` and returns the size of the output. Sets `fault` if the data is invalid.
  virtual size_t run(Octets& input, std::span<uint8_t> output) = 0;

  const char* fault = nullptr;
  bool inside_stream = true;
};

namespace {

constexpr size_t kCompressedBufferSize = size_t{64} << 10;
constexpr uint16_t kGzipMagic = 0x1f8b;

class Gzip final : public Decompressor {
 public:
  Gzip() {
    constexpr int kGzipWrapper = 16;
    if (inflateInit2(&stream_, MAX_WBITS + kGzipWrapper) != Z_OK) throw std::bad_alloc();
  }
  ~Gzip() override { inflateEnd(&stream_); }

  size_t run(Octets& input, std::span<uint8_t> output) override {
    if (!inside_stream) {
      // Another member may follow, or zeros that pad the file.
      while (!input.empty() && input.front() == 0) input = input.subspan(1);
      if (input.empty()) return 0;
      inflateReset(&stream_);
    }
    stream_.next_in = input.data();
    stream_.avail_in = input.size();
    stream_.next_out = output.data();
    stream_.avail_out = output.size();
    const int result = inflate(&stream_, Z_NO_FLUSH);
    inside_stream = result != Z_STREAM_END;
    if (inside_stream && result != Z_OK && result != Z_BUF_ERROR) {
      fault = stream_.msg != nullptr ? stream_.msg : zError(result);
    }
    input = input.last(stream_.avail_in);
    return output.size() - stream_.avail_out;
  }

 private:
  z_stream stream_{};
};

class Zstd final : public Decompressor {
 public:
  Zstd() : stream_(ZSTD_createDStream()) {
    if (stream_ == nullptr) throw std::bad_alloc();
  }
  ~Zstd() override { ZSTD_freeDStream(stream_); }

  size_t run(Octets& input, std::span<uint8_t> output) override {
    // zstd takes repeated calls that cannot make progress for an error.
    if (input.empty() && !may_hold_output_) return 0;
    ZSTD_inBuffer from{input.data(), input.size(), 0};
    ZSTD_outBuffer to{output.data(), output.size(), 0};
    const size_t result = ZSTD_decompressStream(stream_, &to, &from);
    if (ZSTD_isError(result) != 0) fault = ZSTD_getErrorName(result);
    inside_stream = result != 0;
    may_hold_output_ = inside_stream && to.pos == to.size;
    input = input.subspan(from.pos);
    return to.pos;
  }

 private:
  ZSTD_DStream* stream_;
  bool may_hold_output_ = false;
};

void require_regular(const struct stat& status, const std::string& path) {
  if (S_ISREG(status.st_mode)) return;
  throw SourceError(
      sqlstate::kWrongObjectType, fmt::format("\"{}\" is not a regular file", path),
      S_ISDIR(status.st_mode) ? fmt::format("To read the files in it, use a glob such as \"{}/*.pcap\".", path) : "");
}

}  // namespace

FileInput::FileInput(std::string path) : path_(std::move(path)) {
  // The first test is there because merely opening a device or a FIFO has effects.
  struct stat status {};
  if (stat(path_.c_str(), &status) == 0) require_regular(status, path_);
  file_ = Descriptor(open(path_.c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
  if (file_.get() < 0 || fstat(file_.get(), &status) != 0) throw system_error(errno, "open capture file", path_);
  require_regular(status, path_);
  size_ = status.st_size;
}

FileInput::FileInput(std::string name, Pipe pipe) : path_(std::move(name)), pipe_(std::move(pipe)) {}

FileInput::~FileInput() = default;

bool FileInput::cut_off() const { return decompressor_ && decompressor_->inside_stream; }

size_t FileInput::read_at_position(std::span<uint8_t> output) {
  if (pipe_) return pipe_->read(output);
  while (true) {
    const ssize_t count = pread(file_.get(), output.data(), output.size(), static_cast<off_t>(position_));
    if (count >= 0) return count;
    if (errno != EINTR) throw system_error(errno, "read capture file", path_);
  }
}

bool FileInput::detect_compression() {
  Pipe::Start start = pipe_ ? pipe_->start() : Pipe::Start{};
  if (!pipe_ && read_at_position(start) < start.size()) return false;
  const auto magic = load<uint32_t>(start.data(), std::endian::little);
  if (load<uint16_t>(start.data()) == kGzipMagic) {
    decompressor_ = std::make_unique<Gzip>();
  } else if (magic == ZSTD_MAGICNUMBER || (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START) {
    decompressor_ = std::make_unique<Zstd>();
  }
  if (decompressor_) compressed_.resize(kCompressedBufferSize);
  detected_ = true;
  return true;
}

size_t FileInput::decompress(std::span<uint8_t> output) {
  while (decompressor_->fault == nullptr) {
    if (const size_t count = decompressor_->run(pending_, output); count > 0) return count;
    if (!pending_.empty() || decompressor_->fault != nullptr) continue;
    pending_ = Octets(compressed_).first(read_at_position(compressed_));
    position_ += pending_.size();
    if (pending_.empty()) return 0;
  }
  throw damaged_file(path_, fmt::format("it cannot be decompressed ({})", decompressor_->fault),
                     pipe_ ? "input" : kCaptureFile);
}

size_t FileInput::read(std::span<uint8_t> output) {
  if (!detected_ && !detect_compression()) return 0;
  if (decompressor_) return decompress(output);
  const size_t count = read_at_position(output);
  position_ += count;
  return count;
}

}  // namespace dsms::capture
