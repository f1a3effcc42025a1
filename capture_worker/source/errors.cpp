#include "capture_worker/source/errors.hpp"

#include <fmt/core.h>
#include <pcap/pcap.h>

#include <cerrno>
#include <cstring>

namespace dsms::capture {

SourceError system_error(int error, std::string_view action, std::string_view name) {
  const std::string message = fmt::format("could not {} \"{}\": {}", action, name, std::strerror(error));
  switch (error) {
    case ENOENT:
    case ENOTDIR: return {sqlstate::kUndefinedFile, message, "The path is looked up on the server, not on the client."};
    case EACCES:
    case EPERM:
      return {sqlstate::kInsufficientPrivilege, message,
              "The user that the server runs as needs access to it, and to the directories above it."};
    default: return {sqlstate::kIoError, message};
  }
}

SourceError damaged_file(std::string_view path, std::string_view fault, std::string_view kind) {
  return {sqlstate::kBadFileFormat, fmt::format("{} \"{}\" is damaged: {}", kind, path, fault)};
}

SourceError files_changed(std::string_view path) {
  return {sqlstate::kNotInPrerequisiteState, fmt::format("\"{}\" has changed since its reading began", path)};
}

LinkType supported_link_type(uint32_t number, std::string_view source_name) {
  constexpr uint32_t kRawInFiles = 101;
  constexpr uint32_t kRawOnOpenBsd = 14;
  switch (number) {
    case DLT_EN10MB: return LinkType::kEthernet;
    case DLT_LINUX_SLL: return LinkType::kCooked;
    case DLT_LINUX_SLL2: return LinkType::kCooked2;
    case DLT_NULL:
    case DLT_LOOP: return LinkType::kLoopback;
    case DLT_RAW:
    case kRawInFiles:
    case kRawOnOpenBsd:
    case DLT_IPV4:
    case DLT_IPV6: return LinkType::kRawIp;
    default: break;
  }
  const char* name = pcap_datalink_val_to_name(static_cast<int>(number));
  throw SourceError(sqlstate::kFeatureNotSupported,
                    fmt::format("link type {} ({}) of \"{}\" is not supported", number,
                                name != nullptr ? name : "unknown", source_name),
                    "The supported link types are Ethernet, Linux cooked v1 and v2, BSD loopback and raw IP.");
}

}  // namespace dsms::capture
