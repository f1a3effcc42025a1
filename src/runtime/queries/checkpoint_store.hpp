// The parts of the checkpoint, as bytes in a table.
#pragma once

#include <map>

#include "engine/data/archive.hpp"
#include "engine/data/time.hpp"
#include "pg/postgres.hpp"

namespace dsms::runtime {

// A query's state is the part with its id, and its inbox is that with the negative.
constexpr int64_t kSequencerPart = 0;

void store_part(int64_t part, const std::function<void(engine::Archive&)>& save);
// Empty if there is none.
std::string load_part(int64_t part);
void drop_parts_except(const std::vector<int64_t>& queries);

// Parts that have been copied to memory, and reach the table over several transactions. Until the last of those, the
// table has the earlier parts whole. Meanwhile `store_part` adds to this, and `load_part` reads from it.
class CopiedParts {
 public:
  CopiedParts();
  CopiedParts(CopiedParts&&) = delete;
  ~CopiedParts();

  // Stores some blocks, and more until the deadline. Returns true once the parts have replaced the earlier ones.
  bool write_until(engine::Time deadline);
  // After that, deletes the blocks that only those had, in the same way.
  bool sweep_until(engine::Time deadline);

 private:
  friend void store_part(int64_t part, const std::function<void(engine::Archive&)>& save);
  friend std::string load_part(int64_t part);

  class Copy;
  std::map<int64_t, std::unique_ptr<Copy>> parts_;
};

}  // namespace dsms::runtime
