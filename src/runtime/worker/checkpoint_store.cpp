#include "runtime/worker/checkpoint_store.hpp"

#include "pg/memory_context.hpp"
#include "pg/sql.hpp"

namespace dsms::runtime {

namespace {

// Of all that is stored as bytes: checkpoints, epochs, archives and the log's chunks.
constexpr int kFormat = 1;
constexpr size_t kRowBytes = size_t{8} << 20;

}  // namespace

void store_part(int64_t part, std::string_view bytes) {
  pg::system_sql("DELETE FROM dsms.checkpoint WHERE owner = $1", {part});
  for (size_t start = 0; start < bytes.size(); start += kRowBytes) {
    const pg::Scratch scratch;
    pg::system_sql("INSERT INTO dsms.checkpoint VALUES ($1, $2, $3, $4)",
                   {part, start, kFormat, pg::AsBytes{bytes.substr(start, kRowBytes)}});
  }
}

std::string load_part(int64_t part) {
  std::string bytes;
  const auto read = [&](const pg::Row& row) {
    if (const int format = DatumGetInt32(row[0]); format != kFormat) {
      throw pg::Error(
          ERRCODE_FEATURE_NOT_SUPPORTED,
          fmt::format("the checkpoint of continuous queries has format {}, which this version cannot read", format))
          .hint("Install the version of stream_dsms that wrote it, or a later one.");
    }
    bytes += pg::text_of(row[1]);
  };
  pg::system_sql("SELECT format, data FROM dsms.checkpoint WHERE owner = $1 ORDER BY start", {part}, read);
  return bytes;
}

void drop_parts_except(const std::vector<int64_t>& queries) {
  pg::system_sql("DELETE FROM dsms.checkpoint WHERE owner <> $1 AND abs(owner) <> ALL ($2)", {kSequencerPart, queries});
}

}  // namespace dsms::runtime
