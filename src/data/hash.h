#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace evoconv {

/// XXH3. Models and runs store these values, and splits follow them, so they must never change.
std::uint64_t hash_bytes(std::span<const std::byte> bytes, int salt);

/// Of the bytes of any contiguous range.
template <class Range>
std::uint64_t hash_bytes(const Range& range, int salt = 0) {
  return hash_bytes(std::span<const std::byte>(std::as_bytes(std::span(range))), salt);
}

}  // namespace evoconv
