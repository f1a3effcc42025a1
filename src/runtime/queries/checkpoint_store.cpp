// Most of a long window is the same from one checkpoint to the next, though at other offsets. So a part is cut into
// blocks where its content says, and only the blocks that are new are written. State with a stamp has blocks of its
// own, and is not even read while its stamp stays the same.
#include "runtime/queries/checkpoint_store.hpp"

#include <xxhash.h>

#include <algorithm>
#include <array>
#include <deque>
#include <random>
#include <set>

#include "pg/background.hpp"
#include "pg/memory_context.hpp"
#include "pg/sql.hpp"
#include "runtime/format.hpp"
#include "runtime/serial.hpp"

namespace dsms::runtime {

namespace {

constexpr size_t kShortestBlock = size_t{64} << 10;
constexpr size_t kLongestBlock = size_t{1} << 20;

using Digest = std::array<uint64_t, 2>;

// Row 0 of a part. The others are its blocks.
struct Contents {
  struct Block {
    Digest digest;
    int64_t row;
    uint64_t stamp;  // of the state that it is a piece of, or 0
  };
  using Blocks = std::vector<Block>;

  uint64_t seed = 0;  // so that no sender can make two blocks with one digest
  int64_t last_row = 0;
  Blocks blocks;
  std::string tail;

  void persist(engine::Archive& archive) { archive(seed, last_row, blocks, tail); }
};

// A block ends where a hash of the last 64 bytes starts with 16 zero bits. Returns 0 if the bytes end first.
size_t block_length(std::string_view bytes) {
  static const std::array<uint64_t, 256> kCodes = [] {
    std::array<uint64_t, 256> codes{};
    std::ranges::generate(codes, std::mt19937_64());
    return codes;
  }();
  uint64_t hash = 0;
  const size_t end = std::min(bytes.size(), kLongestBlock);
  for (size_t i = kShortestBlock; i < end; ++i) {
    hash = 2 * hash + kCodes[static_cast<uint8_t>(bytes[i])];
    if (hash >> 48 == 0) return i + 1;
  }
  return end == kLongestBlock ? end : 0;
}

void insert_row(int64_t part, int64_t row, std::string_view bytes) {
  const pg::Scratch scratch;
  pg::system_sql("INSERT INTO dsms.checkpoint VALUES ($1, $2, $3, $4)", {part, row, kFormat, pg::AsBytes{bytes}});
}

std::optional<std::string> read_row(int64_t part, int64_t row) {
  std::optional<std::string> bytes;
  const auto read = [&](const pg::Row& stored) {
    check_format(DatumGetInt32(stored[0]), "the checkpoint of continuous queries");
    bytes = pg::text_of(stored[1]);
  };
  pg::system_sql("SELECT format, data FROM dsms.checkpoint WHERE owner = $1 AND start = $2", {part, row}, read);
  return bytes;
}

Contents read_contents(int64_t part) {
  const std::optional<std::string> bytes = read_row(part, 0);
  return bytes ? deserialise<Contents>(*bytes) : Contents{};
}

std::string joined(int64_t part, const Contents::Blocks& blocks) {
  std::string bytes;
  for (const Contents::Block& block : blocks) {
    const std::optional<std::string> stored = read_row(part, block.row);
    if (!stored) throw pg::Error(ERRCODE_DATA_CORRUPTED, "a block of the checkpoint of continuous queries is missing");
    bytes += *stored;
  }
  return bytes;
}

class PartWriter {
 public:
  explicit PartWriter(int64_t part) : part_(part), contents_(read_contents(part)) {
    if (contents_.blocks.empty()) pg_strong_random(&contents_.seed, sizeof contents_.seed);
    for (const Contents::Block& block : std::exchange(contents_.blocks, {})) {
      stored_[block.digest] = block.row;
      if (block.stamp != 0) stamped_[block.stamp].push_back(block);
    }
  }

  engine::Archive::Keeper keeper() {
    return [this](engine::Archive& archive, uint64_t& stamp, const std::function<void()>& save) {
      while (stamp == 0) pg_strong_random(&stamp, sizeof stamp);
      if (!stamps_met_.insert(stamp).second) return save();
      marks_.push_back({archive.bytes_saved(), stamp, std::move(stamped_[stamp])});
      if (marks_.back().unchanged.empty()) save();
      marks_.push_back({archive.bytes_saved(), 0, {}});
    };
  }

  // Takes the whole blocks off the front of the bytes.
  void take_blocks(std::string& bytes) {
    std::string_view rest = bytes;
    for (;;) {
      for (; !marks_.empty() && marks_.front().offset == taken_; marks_.pop_front()) {
        stamp_ = marks_.front().stamp;
        std::ranges::copy(marks_.front().unchanged, std::back_inserter(contents_.blocks));
      }
      const size_t to_mark = marks_.empty() ? SIZE_MAX : marks_.front().offset - taken_;
      size_t length = block_length(rest.substr(0, to_mark));
      if (length == 0) length = to_mark;
      if (length > rest.size()) break;
      add_block(rest.substr(0, length));
      rest.remove_prefix(length);
    }
    bytes.erase(0, bytes.size() - rest.size());
  }

  void finish(std::string bytes) {
    take_blocks(bytes);
    contents_.tail = std::move(bytes);
    pg::system_sql("DELETE FROM dsms.checkpoint WHERE owner = $1 AND start = 0", {part_});
    insert_row(part_, 0, serialise(contents_));
    std::vector<int64_t> kept(contents_.blocks.size() + 1);
    std::ranges::transform(contents_.blocks, kept.begin(), &Contents::Block::row);
    pg::system_sql("SELECT start FROM dsms.checkpoint WHERE owner = $1 AND start NOT IN (SELECT unnest($2))",
                   {part_, kept}, [&](const pg::Row& row) { unused_.push_back(DatumGetInt64(row[0])); });
  }

  // Deletes a block that `finish` has left unused. Returns false if there is none.
  bool sweep() {
    if (unused_.empty()) return false;
    pg::system_sql("DELETE FROM dsms.checkpoint WHERE owner = $1 AND start = $2", {part_, unused_.back()});
    unused_.pop_back();
    return true;
  }

  // The whole part, given the bytes that `take_blocks` has yet to take.
  std::string whole(std::string_view rest) const {
    std::string bytes = joined(part_, contents_.blocks);
    size_t done = 0;
    for (const Mark& mark : marks_) {
      bytes += rest.substr(done, mark.offset - taken_ - done);
      bytes += joined(part_, mark.unchanged);
      done = mark.offset - taken_;
    }
    bytes += rest.substr(done);
    return bytes;
  }

 private:
  // Where stamped state starts or ends. If it is unchanged, the bytes leave it out.
  struct Mark {
    size_t offset;
    uint64_t stamp;
    Contents::Blocks unchanged;
  };

  void add_block(std::string_view bytes) {
    const XXH128_hash_t hash = XXH3_128bits_withSeed(bytes.data(), bytes.size(), contents_.seed);
    const auto [block, is_new] = stored_.try_emplace({hash.low64, hash.high64}, contents_.last_row + 1);
    if (is_new) add_row(bytes);
    contents_.blocks.push_back({block->first, block->second, stamp_});
    taken_ += bytes.size();
  }

  void add_row(std::string_view block) {
    // A crash may have left the blocks of an unfinished checkpoint.
    if (!std::exchange(has_added_, true))
      pg::system_sql("DELETE FROM dsms.checkpoint WHERE owner = $1 AND start > $2", {part_, contents_.last_row});
    insert_row(part_, ++contents_.last_row, block);
  }

  int64_t part_;
  bool has_added_ = false;
  Contents contents_;
  std::map<Digest, int64_t> stored_;
  std::map<uint64_t, Contents::Blocks> stamped_;  // in the last checkpoint
  std::set<uint64_t> stamps_met_;
  std::deque<Mark> marks_;  // that lie ahead
  size_t taken_ = 0;
  uint64_t stamp_ = 0;  // of the next block
  std::vector<int64_t> unused_;
};

CopiedParts* copied_parts = nullptr;

}  // namespace

class CopiedParts::Copy {
 public:
  Copy(int64_t part, const std::function<void(engine::Archive&)>& save) : writer_(part) {
    const auto spill = [this](std::string& gathered) {
      if (pieces_.empty() || pieces_.back().end + gathered.size() > pieces_.back().bytes.capacity())
        pieces_.push_back({engine::Buffer(std::max(kPieceBytes, gathered.size()))});
      pieces_.back().end += gathered.copy(pieces_.back().bytes.data() + pieces_.back().end, gathered.size());
      gathered.clear();
    };
    engine::Archive archive(&last_, spill, writer_.keeper());
    save(archive);
  }

  // Returns false if only the last bytes are left.
  bool write_some() {
    if (pieces_.empty()) return false;
    Piece& piece = pieces_.front();
    const std::string_view some = piece.rest().substr(0, 4 * kLongestBlock);
    writer_.take_blocks(started_ += some);
    if ((piece.first += some.size()) == piece.end) pieces_.pop_front();
    return true;
  }

  void finish() { writer_.finish(started_ + last_); }
  bool sweep() { return writer_.sweep(); }

  std::string whole() const {
    std::string bytes = started_;
    for (const Piece& piece : pieces_) bytes += piece.rest();
    return writer_.whole(bytes += last_);
  }

 private:
  static constexpr size_t kPieceBytes = size_t{64} << 20;

  struct Piece {
    engine::Buffer bytes;
    size_t first = 0;
    size_t end = 0;

    std::string_view rest() const { return {bytes.data() + first, end - first}; }
  };

  // The bytes are in this order.
  PartWriter writer_;
  std::string started_;  // less than a block
  std::deque<Piece> pieces_;
  std::string last_;
};

CopiedParts::CopiedParts() { copied_parts = this; }

CopiedParts::~CopiedParts() { copied_parts = nullptr; }

bool CopiedParts::write_until(engine::Time deadline) {
  for (const auto& [part, copy] : parts_) {
    while (copy->write_some()) {
      if (pg::now() >= deadline) return false;
    }
  }
  for (const auto& [part, copy] : parts_) copy->finish();
  copied_parts = nullptr;
  return true;
}

bool CopiedParts::sweep_until(engine::Time deadline) {
  for (; !parts_.empty(); parts_.erase(parts_.begin())) {
    while (parts_.begin()->second->sweep()) {
      if (pg::now() >= deadline) return false;
    }
  }
  return true;
}

void store_part(int64_t part, const std::function<void(engine::Archive&)>& save) {
  if (copied_parts != nullptr) {
    copied_parts->parts_[part] = std::make_unique<CopiedParts::Copy>(part, save);
    return;
  }
  PartWriter writer(part);
  std::string bytes;
  engine::Archive archive(
      &bytes, [&](std::string& gathered) { writer.take_blocks(gathered); }, writer.keeper());
  save(archive);
  writer.finish(std::move(bytes));
  while (writer.sweep()) {
  }
}

std::string load_part(int64_t part) {
  if (copied_parts != nullptr && copied_parts->parts_.contains(part)) return copied_parts->parts_[part]->whole();
  const Contents contents = read_contents(part);
  return joined(part, contents.blocks) + contents.tail;
}

void drop_parts_except(const std::vector<int64_t>& queries) {
  pg::system_sql("DELETE FROM dsms.checkpoint WHERE owner <> $1 AND abs(owner) NOT IN (SELECT unnest($2))",
                 {kSequencerPart, queries});
}

}  // namespace dsms::runtime
