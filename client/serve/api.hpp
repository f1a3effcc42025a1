// What the page can ask for. client/web/types.d.ts has the shapes of the answers.
#pragma once

#include "client/serve/sessions.hpp"

namespace dsms::client {

// `body` is a JSON object with the parameters.
Json answer(Sessions& sessions, const std::string& endpoint, const std::string& body);

}  // namespace dsms::client
