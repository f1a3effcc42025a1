#include "client/common/copy_text.hpp"

#include <memory>

namespace dsms::client {

void copy_out(RawConnection& connection, const std::string& select,
              const std::function<void(std::string_view)>& handle) {
  connection.query("COPY (" + select + ") TO STDOUT");
  char* data = nullptr;
  for (int size = 0; (size = PQgetCopyData(connection.handle(), &data, 0)) > 0;) {
    const std::unique_ptr<char, decltype(&PQfreemem)> row(data, PQfreemem);
    handle({data, static_cast<size_t>(size) - 1});
  }
  connection.checked(PQgetResult(connection.handle()));
}

std::string_view unescaped(std::string_view value, std::string& storage) {
  constexpr std::string_view kLetters = "\\bfnrtv";
  constexpr std::string_view kMeanings = "\\\b\f\n\r\t\v";
  if (value.find('\\') == std::string_view::npos) return value;
  storage.clear();
  for (size_t i = 0; i < value.size(); ++i) {
    if (value[i] != '\\') {
      storage += value[i];
      continue;
    }
    const size_t letter = ++i < value.size() ? kLetters.find(value[i]) : std::string_view::npos;
    if (letter == std::string_view::npos) throw Error("the value has an escape that COPY does not write");
    storage += kMeanings[letter];
  }
  return storage;
}

}  // namespace dsms::client
