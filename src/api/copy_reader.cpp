#include "api/copy_reader.hpp"

#include <algorithm>

#include "pg/guard.hpp"
#include "pg/version.hpp"

extern "C" {
#include <commands/copyfrom_internal.h>
#include <commands/progress.h>
#include <miscadmin.h>
#include <tcop/utility.h>
#include <utils/backend_progress.h>
#include <utils/rel.h>
}

namespace dsms::api {

namespace {

ProcessUtility_hook_type hook_after_copies = nullptr;
uint64_t uncounted_rows = 0;

void count_copied_rows(PlannedStmt* plan, const char* text, bool read_only_tree, ProcessUtilityContext context,
                       ParamListInfo parameters, QueryEnvironment* environment, DestReceiver* receiver,
                       QueryCompletion* completion) {
  const bool is_copy = IsA(plan->utilityStmt, CopyStmt);
  if (is_copy) uncounted_rows = 0;
  (hook_after_copies != nullptr ? hook_after_copies : standard_ProcessUtility)(
      plan, text, read_only_tree, context, parameters, environment, receiver, completion);
  if (!is_copy) return;
  const uint64_t rows = std::exchange(uncounted_rows, 0);
  if (completion != nullptr) completion->nprocessed += rows;
}

// COPY tells a wrapper nothing of itself, but its state is the argument of the innermost error context.
CopyFromState copy_into(const EState* executor, const ResultRelInfo* target) {
  const ErrorContextCallback* context = error_context_stack;
  if (executor->es_plannedstmt != nullptr || context == nullptr || context->callback != CopyFromErrorCallback)
    return nullptr;
  auto* copy = static_cast<CopyFromState>(context->arg);
  return copy->rel == target->ri_RelationDesc && copy->copy_src != COPY_CALLBACK ? copy : nullptr;
}

bool has_plain_options(const CopyFromStateData& copy) {
  const CopyFormatOptions& options = copy.opts;
  const std::string_view null_text = options.binary ? "" : options.null_print;
  return copy.whereClause == nullptr && copy.num_defaults == 0 && copy.attnumlist != NIL &&
         !options.convert_selectively && options.force_notnull == NIL && options.force_null == NIL &&
         (null_text == "\\N" || null_text.find('\\') == std::string_view::npos) && !pg::has_newer_options(options);
}

}  // namespace

std::optional<CopyReader> CopyReader::take_over(EState* executor, const ResultRelInfo* target,
                                                const std::vector<int>& places) {
  CopyFromState copy = copy_into(executor, target);
  if (copy == nullptr || target->ri_TrigDesc != nullptr || copy->rel->rd_rel->relispartition) return std::nullopt;
  // The time of arrival has no place, and can be named if it is no longer generated.
  for (int i = 0; i < list_length(copy->attnumlist); ++i) {
    if (std::ranges::find(places, list_nth_int(copy->attnumlist, i) - 1) == places.end()) return std::nullopt;
  }
  return has_plain_options(*copy) ? std::optional(CopyReader(executor, copy, places)) : std::nullopt;
}

CopyReader::CopyReader(EState* executor, CopyFromState copy, const std::vector<int>& places)
    : executor_(executor), copy_(copy), places_(places), left_out_(engine::all_positions(places.size())) {
  for (int i = 0; i < list_length(copy->attnumlist); ++i) {
    const int place = list_nth_int(copy->attnumlist, i) - 1;
    const size_t position = std::ranges::find(places, place) - places.begin();
    const FormData_pg_attribute* column = TupleDescAttr(RelationGetDescr(copy->rel), place);
    const Oid type = column->atttypmod < 0 ? column->atttypid : InvalidOid;
    columns_.push_back(
        {place, position, column->atttypmod, copy->opts.binary ? binary_field_reader(type) : text_field_reader(type)});
    std::erase(left_out_, position);
  }
}

bool CopyReader::next(runtime::ChunkBuilder& rows, TupleTableSlot* scratch) {
  CHECK_FOR_INTERRUPTS();
  if (copy_->opts.binary ? split_binary_row() : split_line()) {
    ++copy_->cur_lineno;
    add_split_row(rows);
  } else {
    ResetPerTupleExprContext(executor_);
    pgstat_progress_update_param(PROGRESS_COPY_TUPLES_PROCESSED, static_cast<int64>(rows_ + 1));
    if (!NextCopyFrom(copy_, GetPerTupleExprContext(executor_), scratch->tts_values, scratch->tts_isnull)) {
      end();
      return false;
    }
    rows.add(scratch->tts_values, scratch->tts_isnull, places_);
  }
  ++rows_;
  return true;
}

void CopyReader::add_split_row(runtime::ChunkBuilder& rows) {
  rows.begin_row();
  const size_t row = rows.size();
  size_t bytes = 0;
  for (const Column& column : columns_) {
    const bool is_null = column.field.data() == nullptr;
    if (!is_null && column.quick(column.field, rows.column(column.position), row)) {
      bytes += column.field.size();
    } else {
      rows.store(column.position, read_by_type(column), is_null);
    }
  }
  for (const size_t position : left_out_) rows.column(position).set_null(row);
  rows.end_row(bytes);
}

bool CopyReader::split_binary_row() {
  const char* next = copy_->raw_buf + copy_->raw_buf_index;
  const char* const end = copy_->raw_buf + copy_->raw_buf_len;
  if (end - next < 2 || from_network_order<uint16_t>(next) != columns_.size()) return false;
  next += 2;
  for (Column& column : columns_) {
    if (end - next < 4) return false;
    const auto length = from_network_order<int32_t>(next);
    next += 4;
    if (length < -1 || length > end - next) return false;
    column.field = length < 0 ? std::string_view() : std::string_view(next, length);
    next += column.field.size();
  }
  copy_->raw_buf_index = static_cast<int>(next - copy_->raw_buf);
  return true;
}

// The buffer is in the database's encoding, in which no character has a byte of ASCII inside it.
bool CopyReader::split_line() {
  constexpr size_t kNone = std::string_view::npos;
  const CopyFormatOptions& options = copy_->opts;
  const std::string_view buffered(copy_->input_buf + copy_->input_buf_index, INPUT_BUF_BYTES(copy_));
  const size_t line_end = copy_->eol_type == EOL_NL || copy_->eol_type == EOL_CRNL ? buffered.find('\n') : kNone;
  if (line_end == kNone) return false;
  std::string_view line = buffered.substr(0, line_end);
  if (copy_->eol_type == EOL_CRNL) {
    if (!line.ends_with('\r')) return false;
    line.remove_suffix(1);
  }
  if (line.find('\r') != kNone || (options.csv_mode && line.find(options.quote[0]) != kNone)) return false;

  const bool has_backslash = line.find('\\') != kNone;
  const std::string_view null_text(options.null_print, options.null_print_len);
  size_t start = 0;
  for (Column& column : columns_) {
    if (start > line.size()) return false;
    column.field = line.substr(start, line.find(options.delim[0], start) - start);
    start += column.field.size() + 1;
    if (column.field == null_text) column.field = {};
    if (has_backslash && column.field.find('\\') != kNone) return false;
  }
  if (start <= line.size()) return false;

  copy_->input_buf_index += static_cast<int>(line_end + 1);
  // Errors show the line.
  resetStringInfo(&copy_->line_buf);
  appendBinaryStringInfo(&copy_->line_buf, line.data(), static_cast<int>(line.size()));
  return true;
}

// Also a NULL, which a domain may refuse.
Datum CopyReader::read_by_type(const Column& column) {
  FmgrInfo* function = &copy_->in_functions[column.place];
  const bool is_null = column.field.data() == nullptr;
  if (is_null && function->fn_strict) return 0;
  ResetPerTupleExprContext(executor_);
  StringInfo field = &copy_->attribute_buf;
  resetStringInfo(field);
  if (!is_null) appendBinaryStringInfo(field, column.field.data(), static_cast<int>(column.field.size()));
  copy_->cur_attname = NameStr(TupleDescAttr(RelationGetDescr(copy_->rel), column.place)->attname);
  const Oid parameter = copy_->typioparams[column.place];
  Datum value = 0;
  if (copy_->opts.binary) {
    value = ReceiveFunctionCall(function, is_null ? nullptr : field, parameter, column.modifier);
    if (field->cursor != field->len)
      throw pg::Error(ERRCODE_INVALID_BINARY_REPRESENTATION, "incorrect binary data format");
  } else {
    copy_->cur_attval = is_null ? nullptr : field->data;
    value = InputFunctionCall(function, is_null ? nullptr : field->data, parameter, column.modifier);
  }
  copy_->cur_attname = copy_->cur_attval = nullptr;
  return value;
}

// PostgreSQL will ask for one more row, and must not find what a file has after its end marker. It must still
// know whether it left input unread, since it then forgives a program its broken pipe.
void CopyReader::end() {
  copy_->raw_buf_index = copy_->raw_buf_len = copy_->input_buf_index = copy_->input_buf_len = 0;
  copy_->input_reached_eof = true;
  copy_->input_reached_error = false;
  uncounted_rows = rows_;
}

void watch_copies() { hook_after_copies = std::exchange(ProcessUtility_hook, count_copied_rows); }

}  // namespace dsms::api
