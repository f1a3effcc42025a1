// Names that packets carry. Each is printable ASCII, and empty if the packet has none.
#pragma once

#include <string>

#include "capture_worker/decode/frame.hpp"

namespace dsms::capture {

// A backslash, and any byte that is not printable ASCII, becomes `\DDD` in decimal, as in a DNS zone file.
std::string printable(Octets text);

// The name in a DNS message's first question, with no final dot. The root is ".".
std::string dns_question_name(Octets message);

// The host name in the ClientHello that starts a TCP segment.
std::string tls_server_name(Octets segment);

}  // namespace dsms::capture
