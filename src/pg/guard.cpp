#include "pg/guard.hpp"

extern "C" {
#include <access/xact.h>
#include <miscadmin.h>
#include <storage/proc.h>
#include <utils/memutils.h>
#include <utils/resowner.h>
}

namespace dsms::pg {

namespace {

// Each error has a memory context of its own, so it outlives the transaction that it ends.
MemoryContext error_context() { return AllocSetContextCreate(TopMemoryContext, "dsms error", ALLOCSET_SMALL_SIZES); }

std::shared_ptr<ErrorData> owned(ErrorData* data) {
  return {data, [](ErrorData* unused) { MemoryContextDelete(unused->assoc_context); }};
}

// Leaves a copy in the current memory context, since raising it will skip the destructor.
ErrorData* copy_for_raising(const Error& error) {
  auto* copy = static_cast<ErrorData*>(palloc(sizeof(ErrorData)));
  *copy = error.data();
  for (char** text : {&copy->message, &copy->detail, &copy->detail_log, &copy->hint, &copy->context, &copy->backtrace,
                      &copy->schema_name, &copy->table_name, &copy->column_name, &copy->datatype_name,
                      &copy->constraint_name, &copy->internalquery}) {
    if (*text != nullptr) *text = pstrdup(*text);
  }
  copy->filename = copy->filename != nullptr ? pstrdup(copy->filename) : __FILE__;
  if (copy->funcname != nullptr) copy->funcname = pstrdup(copy->funcname);
  copy->domain = copy->context_domain = copy->message_id = nullptr;
  return copy;
}

}  // namespace

Error::Error(int sqlstate, const std::string& message) {
  MemoryContext context = call(error_context);
  auto* data = static_cast<ErrorData*>(MemoryContextAllocZero(context, sizeof(ErrorData)));
  data->assoc_context = context;
  data_ = owned(data);
  data->elevel = ERROR;
  data->sqlerrcode = sqlstate;
  data->message = keep(message);
}

Error Error::caught() {
  MemoryContext previous = MemoryContextSwitchTo(error_context());
  ErrorData* data = CopyErrorData();
  MemoryContextSwitchTo(previous);
  FlushErrorState();
  return Error(owned(data));
}

Error Error::current() {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return {ERRCODE_OUT_OF_MEMORY, "out of memory"};
  } catch (const std::length_error& error) {
    return {ERRCODE_STATEMENT_TOO_COMPLEX, error.what()};
  } catch (const std::exception& error) {
    return {ERRCODE_INTERNAL_ERROR, error.what()};
  }
}

char* Error::keep(const std::string& text) const {
  return call(MemoryContextStrdup, data_->assoc_context, text.c_str());
}

Error& Error::detail(const std::string& text) {
  data_->detail = keep(text);
  return *this;
}

Error& Error::hint(const std::string& text) {
  data_->hint = keep(text);
  return *this;
}

Error& Error::cursor(const std::string& text, int position) {
  data_->cursorpos = 0;
  data_->internalquery = keep(text);
  data_->internalpos = position;
  return *this;
}

bool Error::is_about_data() const {
  const int category = ERRCODE_TO_CATEGORY(sqlstate());
  return category == ERRCODE_DATA_EXCEPTION || category == ERRCODE_INTEGRITY_CONSTRAINT_VIOLATION ||
         category == ERRCODE_PLPGSQL_ERROR;
}

void detail::call_guarded(Thunk thunk, void* body) {
  // What PG_TRY does, but also undone when an exception passes through.
  struct Handlers {
    sigjmp_buf* jump = PG_exception_stack;
    ErrorContextCallback* context = error_context_stack;
    ~Handlers() {
      PG_exception_stack = jump;
      error_context_stack = context;
    }
  };
  MemoryContext memory = CurrentMemoryContext;
  const uint32 holdoffs = InterruptHoldoffCount;
  {
    const Handlers outer;
    sigjmp_buf jump;
    if (sigsetjmp(jump, 0) == 0) {
      PG_exception_stack = &jump;
      thunk(body);
      return;
    }
  }
  // Raising an error zeroes the count, but destructors have yet to release the locks that it stands for.
  InterruptHoldoffCount = holdoffs;
  MemoryContextSwitchTo(memory);
  throw Error::caught();
}

void detail::enter_guarded(Thunk thunk, void* body) {
  ErrorData* failure = nullptr;
  try {
    thunk(body);
    return;
  } catch (...) {
    failure = copy_for_raising(Error::current());
  }
  // An error that came from PostgreSQL already names the callers.
  if (failure->context != nullptr) error_context_stack = nullptr;
  ThrowErrorData(failure);
}

void in_subtransaction(const std::function<void()>& body) {
  MemoryContext memory = CurrentMemoryContext;
  ResourceOwner owner = CurrentResourceOwner;
  const auto end = [&](void (*how)()) {
    call(how);
    MemoryContextSwitchTo(memory);
    CurrentResourceOwner = owner;
  };
  call(BeginInternalSubTransaction, nullptr);
  MemoryContextSwitchTo(memory);
  try {
    body();
    end(ReleaseCurrentSubTransaction);
  } catch (...) {
    end(RollbackAndReleaseCurrentSubTransaction);
    throw;
  }
}

bool try_without_waiting(const std::function<void()>& body) {
  // Long enough for the locks that are held only while a page is added.
  static constexpr int kMilliseconds = 5;
  struct Timeout {
    int previous = std::exchange(LockTimeout, kMilliseconds);
    ~Timeout() { LockTimeout = previous; }
  };
  const Timeout timeout;
  try {
    in_subtransaction(body);
    return true;
  } catch (const Error& error) {
    if (error.sqlstate() != ERRCODE_LOCK_NOT_AVAILABLE && error.sqlstate() != ERRCODE_T_R_DEADLOCK_DETECTED) throw;
    return false;
  }
}

void check_for_interrupts() {
  if (INTERRUPTS_PENDING_CONDITION()) call(ProcessInterrupts);
}

void report(int level, const Error& error) {
  call([&] {
    ErrorData* data = copy_for_raising(error);
    data->elevel = level;
    ThrowErrorData(data);
  });
}

}  // namespace dsms::pg
