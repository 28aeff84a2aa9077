#include <algorithm>

#include "evolve/layered/space.h"
#include "evolve/operator.h"

namespace evoconv {
namespace {

constexpr double kFactor = 1.3;

template <bool kWiden>
bool change_channels(Mutation& mutation) {
  NodeGene* node = mutation.pick_hidden_node();
  if (node == nullptr || (!kWiden && node->shape.channels == 1)) return false;
  int& channels = node->shape.channels;
  channels = kWiden ? std::max(channels + 1, round_channels(channels * kFactor))
                    : std::min(channels - 1, round_channels(channels / kFactor));
  return true;
}

}  // namespace

void register_channels(Operators& operators) {
  operators.push_back(
      {"widen", "Give a layer more channels", 1.5, Family::basic, {.reshapes = true}, change_channels<true>});
  operators.push_back(
      {"narrow", "Give a layer fewer channels", 1.5, Family::basic, {.reshapes = true}, change_channels<false>});
}

}  // namespace evoconv
