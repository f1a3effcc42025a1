// Reads the rows of a COPY into a stream several times as fast as PostgreSQL does.
//
// PostgreSQL starts the COPY, checks rights and options, and hands over the first row. From there on, a row that lies
// whole in its buffer and needs no unescaping goes straight into columns. Any other is left to its own reader, which so
// does all input, converts encodings, finds the end and words the errors.
#pragma once

#include "api/copy_fields.hpp"
#include "runtime/chunk.hpp"

struct CopyFromStateData;
struct EState;
struct ResultRelInfo;
struct TupleTableSlot;

namespace dsms::api {

class CopyReader {
 public:
  // Called as a row is inserted. Nothing unless that is by a COPY which does no more than read rows and insert them.
  // `places` are as for ChunkBuilder.
  static std::optional<CopyReader> take_over(EState* executor, const ResultRelInfo* target,
                                             const std::vector<int>& places);

  // Adds a row, or returns false at the end of the data. Columns that COPY leaves out are NULL. It uses the arrays
  // of `scratch`, and belongs inside `pg::call`.
  bool next(runtime::ChunkBuilder& rows, TupleTableSlot* scratch);

 private:
  struct Column {
    int place = 0;
    size_t position = 0;  // among `places`
    int32 modifier = -1;
    FieldReader quick = nullptr;
    std::string_view field{};  // of the row in hand; its data is nullptr for NULL
  };

  CopyReader(EState* executor, CopyFromStateData* copy, const std::vector<int>& places);
  bool split_binary_row();
  bool split_line();
  void add_split_row(runtime::ChunkBuilder& rows);
  Datum read_by_type(const Column& column);
  void end();

  EState* executor_;
  CopyFromStateData* copy_;
  std::vector<int> places_;
  std::vector<Column> columns_;
  engine::Positions left_out_;
  uint64_t rows_ = 0;
};

// Has COPY count the rows that a CopyReader took from it.
void watch_copies();

}  // namespace dsms::api
