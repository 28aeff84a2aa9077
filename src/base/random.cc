#include "base/random.h"

#include <Random123/philox.h>

#include <cmath>
#include <numbers>
#include <numeric>

#include "base/arithmetic.h"

namespace evoconv {
namespace {

std::uint32_t low_half(std::uint64_t value) { return static_cast<std::uint32_t>(value); }
std::uint32_t high_half(std::uint64_t value) { return static_cast<std::uint32_t>(value >> 32U); }

}  // namespace

Random::Random(std::uint64_t seed, Stream stream, std::uint64_t index)
    : key_{low_half(seed), high_half(seed)},
      counter_{0, static_cast<std::uint32_t>(stream), low_half(index), high_half(index)} {}

std::uint32_t Random::bits() {
  if (unused_ == 0) {
    const auto block = r123::Philox4x32()({{counter_[0], counter_[1], counter_[2], counter_[3]}}, {{key_[0], key_[1]}});
    block_ = {block[0], block[1], block[2], block[3]};
    unused_ = count_of(block_);
    ++counter_[0];
  }
  return block_[--unused_];
}

std::uint64_t Random::seed() {
  const std::uint64_t high = bits();
  return high << 32U | bits();
}

int Random::below(std::ptrdiff_t count) {
  return static_cast<int>(high_half(bits() * static_cast<std::uint64_t>(count)));
}

double Random::uniform() { return (bits() + 0.5) * 0x1p-32; }

double Random::normal() {
  const double radius = std::sqrt(-2 * std::log(uniform()));
  return radius * std::cos(2 * std::numbers::pi * uniform());
}

int Random::weighted(std::span<const double> weights) {
  double left = uniform() * std::accumulate(weights.begin(), weights.end(), 0.0);
  int index = 0;
  while (index + 1 < count_of(weights) && left > weights[index]) left -= weights[index++];
  return index;
}

}  // namespace evoconv
