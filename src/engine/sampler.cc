#include "engine/sampler.h"

#include <cmath>

#include "base/random.h"

namespace evoconv {
namespace {

std::vector<int> balanced_epoch(const Dataset& data, double balance, Random& random) {
  const std::vector<int>& train = data[Split::train];
  std::vector<std::vector<int>> classes(data.classes.size());
  for (const int index : train) classes[data.images.labels[index]].push_back(index);
  std::erase_if(classes, [](const auto& members) { return members.empty(); });

  const auto share = [&](const auto& members) { return std::pow(static_cast<double>(members.size()), 1 - balance); };
  double total = 0;
  for (const auto& members : classes) total += share(members);
  std::vector<int> epoch;
  double reached = 0;
  for (auto& members : classes) {
    random.shuffle(members);
    reached += share(members);
    const auto end = std::llround(reached / total * static_cast<double>(train.size()));
    for (std::size_t i = 0; std::ssize(epoch) < end; ++i) epoch.push_back(members[i % members.size()]);
  }
  return epoch;
}

}  // namespace

Sampler::Sampler(const Dataset& data, double balance, std::uint64_t seed)
    : data_(data), balance_(balance), seed_(seed) {}

void Sampler::draw(std::int64_t position, std::span<int> indices) {
  const auto size = std::ssize(data_[Split::train]);
  for (int& index : indices) {
    if (position / size != epoch_) shuffle(position / size);
    index = order_[position++ % size];
  }
}

void Sampler::shuffle(std::int64_t epoch) {
  Random random(seed_, Stream::order, epoch);
  order_ = balance_ > 0 ? balanced_epoch(data_, balance_, random) : data_[Split::train];
  random.shuffle(order_);
  epoch_ = epoch;
}

}  // namespace evoconv
