// The border between PostgreSQL's errors, which jump past destructors, and C++ exceptions, which it cannot catch.
#pragma once

#include <exception>
#include <type_traits>
#include <utility>

#include "pg/postgres.hpp"

namespace dsms::pg {

// An error with all that PostgreSQL's has: throw Error(ERRCODE_X, "message").hint("Do this.").
class Error : public std::exception {
 public:
  Error(int sqlstate, const std::string& message);
  // Takes over the error that PostgreSQL is raising.
  static Error caught();
  // Converts the exception that is being handled, of any type.
  static Error current();

  Error& detail(const std::string& text);
  Error& hint(const std::string& text);
  // Points at a character of `text`, counted from 1.
  Error& cursor(const std::string& text, int position);

  const char* what() const noexcept override { return data_->message; }
  int sqlstate() const { return data_->sqlerrcode; }
  ErrorData& data() const { return *data_; }
  // About the values of one row: SQLSTATE classes 22, 23 and P0.
  bool is_about_data() const;

 private:
  explicit Error(std::shared_ptr<ErrorData> data) : data_(std::move(data)) {}
  char* keep(const std::string& text) const;

  std::shared_ptr<ErrorData> data_;
};

namespace detail {
using Thunk = void (*)(void*);
void call_guarded(Thunk thunk, void* body);
void enter_guarded(Thunk thunk, void* body);

template <typename Body>
auto run(void (*guard)(Thunk, void*), Body body) {
  if constexpr (std::is_void_v<std::invoke_result_t<Body>>) {
    guard([](void* pointer) { (*static_cast<Body*>(pointer))(); }, &body);
  } else {
    std::invoke_result_t<Body> result{};
    run(guard, [&] { result = body(); });
    return result;
  }
}
}  // namespace detail

// Calls into PostgreSQL, and throws its error as an Error. While PostgreSQL runs, `function` must have no object
// with a destructor alive. The transaction is unusable after an Error, unless a subtransaction is rolled back.
template <typename Function, typename... Arguments>
auto call(Function&& function, Arguments&&... arguments) {
  return detail::run(detail::call_guarded, [&] { return function(std::forward<Arguments>(arguments)...); });
}

// Wraps the body of every function that PostgreSQL calls, and raises any exception as an error.
template <typename Body>
auto entry(Body&& body) {
  return detail::run(detail::enter_guarded, [&] { return body(); });
}

// Commits a subtransaction if `body` returns, and rolls it back if it throws.
void in_subtransaction(const std::function<void()>& body);

// The same, but returns false, rolled back, where `body` would have to wait for a lock.
bool try_without_waiting(const std::function<void()>& body);

void check_for_interrupts();

// Sends a NOTICE, a WARNING or a line of the log.
void report(int level, const Error& error);

}  // namespace dsms::pg
