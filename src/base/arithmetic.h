#pragma once

#include <concepts>

namespace evoconv {

template <std::integral T>
constexpr T divide_up(T value, T divisor) {
  return (value + divisor - 1) / divisor;
}

template <std::integral T>
constexpr T round_up(T value, T multiple) {
  return divide_up(value, multiple) * multiple;
}

/// The size of a container that is known to be small.
template <class Container>
constexpr int count_of(const Container& container) {
  return static_cast<int>(container.size());
}

}  // namespace evoconv
