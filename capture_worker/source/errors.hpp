#pragma once

#include <string_view>

#include "capture_worker/decode/frame.hpp"
#include "capture_worker/source/source.hpp"

namespace dsms::capture {

namespace sqlstate {
constexpr const char* kFeatureNotSupported = "0A000";
constexpr const char* kInvalidParameterValue = "22023";
constexpr const char* kBadFileFormat = "22P04";
constexpr const char* kInsufficientPrivilege = "42501";
constexpr const char* kSyntaxError = "42601";
constexpr const char* kUndefinedObject = "42704";
constexpr const char* kWrongObjectType = "42809";
constexpr const char* kConfigurationLimitExceeded = "53400";
constexpr const char* kProgramLimitExceeded = "54000";
constexpr const char* kNotInPrerequisiteState = "55000";
constexpr const char* kAdminShutdown = "57P01";
constexpr const char* kIoError = "58030";
constexpr const char* kUndefinedFile = "58P01";
}  // namespace sqlstate

// "could not ACTION "NAME": " and the system's words for `error`.
SourceError system_error(int error, std::string_view action, std::string_view name);

constexpr const char* kCaptureFile = "capture file";
SourceError damaged_file(std::string_view path, std::string_view fault, std::string_view kind = kCaptureFile);

// They are not what an earlier reader left off in.
SourceError files_changed(std::string_view path);

// The link type with this number, in a file or on a device. Throws an error that names any other.
LinkType supported_link_type(uint32_t number, std::string_view source_name);

}  // namespace dsms::capture
