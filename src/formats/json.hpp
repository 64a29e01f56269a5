#pragma once
#include <nlohmann/json.hpp>

namespace spotwise {

using Json = nlohmann::ordered_json;

/// Bytes that are no UTF-8 are replaced.
[[nodiscard]] inline std::string dump_json(const Json& json, int indent = -1) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace spotwise
