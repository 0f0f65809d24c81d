// The reports as JSON. docs/inspecting.md lists the fields, and the page reads the same.
#pragma once

#include <nlohmann/json.hpp>

#include "ingot/profile.hpp"

namespace ingot::inspection {

using Json = nlohmann::ordered_json;

Json json_of(const Inspection& found);
Json json_of(const Profile& found);

/// In ASCII, so that no name can steer a terminal. A model's names need not be UTF-8.
std::string dumped(const Json& json, int indent = -1);

}  // namespace ingot::inspection
