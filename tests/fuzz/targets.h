#pragma once

#include <array>
#include <string_view>

namespace evoconv {

inline constexpr std::array kFuzzTargets{"idx", "npy", "cifar", "model"};

/// Gives the bytes to one of the parsers written here. Returns whether it took them; only a crash is a finding.
bool fuzz(std::string_view target, std::string_view bytes);

}  // namespace evoconv
