#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include "base/error.h"
#include "base/named_enum.h"

namespace evoconv {

using Json = nlohmann::json;

}  // namespace evoconv

/// Unlike the library's own enum macro, this refuses a name that it does not know.
template <evoconv::NamedEnum E>
struct nlohmann::adl_serializer<E> {
  static void to_json(json& out, E value) { out = evoconv::name_of(value); }

  static void from_json(const json& in, E& value) {
    const auto found = evoconv::from_name<E>(in.get<std::string>());
    if (!found) evoconv::refuse("{} is not a known value", in.dump());
    value = *found;
  }
};

template <class T>
struct nlohmann::adl_serializer<std::optional<T>> {
  static void to_json(json& out, const std::optional<T>& value) { out = value ? json(*value) : json(); }
  static void from_json(const json& in, std::optional<T>& value) {
    value = in.is_null() ? std::nullopt : std::optional(in.get<T>());
  }
};
