#include <algorithm>
#include <mutex>

#include "base/arithmetic.h"
#include "engine/cpu/cpu.h"
#include "export/int8.h"

namespace evoconv {

Ranges calibrate(const Network& network, const Dataset& data, int threads) {
  constexpr int kImages = 1024;
  const std::vector<int>& train = data[Split::train];
  std::vector<int> sample(std::min(kImages, count_of(train)));
  for (std::size_t i = 0; i < sample.size(); ++i) sample[i] = train[i * train.size() / sample.size()];
  Ranges ranges;
  std::mutex mutex;
  const Tap watch = [&](int index, const TappedMaps& maps) {
    std::vector<float> lows(maps.channels * maps.lanes);
    std::vector<float> highs(lows.size());
    maps.for_each([&](int channel, std::span<float> lanes) {
      float* low = &lows[channel * lanes.size()];
      float* high = &highs[channel * lanes.size()];
      for (std::size_t i = 0; i < lanes.size(); ++i) {
        low[i] = lanes[i] < low[i] ? lanes[i] : low[i];
        high[i] = lanes[i] > high[i] ? lanes[i] : high[i];
      }
    });
    const std::scoped_lock lock(mutex);
    std::vector<float>& range = ranges[network.graph.nodes[index].id];
    range.resize(2 * maps.channels);
    for (int i = 0; i < count_of(lows); ++i) {
      const int channel = i / maps.lanes;
      range[channel] = std::min(range[channel], lows[i]);
      range[maps.channels + channel] = std::max(range[maps.channels + channel], highs[i]);
    }
  };
  ThreadPool pool(threads);
  Predictor(network.graph, cpu::backend(), pool, threads, watch)
      .logits(WeightLayout(network.graph).flatten(network.weights), data.images, sample);
  return ranges;
}

}  // namespace evoconv
