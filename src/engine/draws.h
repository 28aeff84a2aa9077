// How a batch is cut up and changed at random. Every engine follows these, so a job means the same on any device.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "base/arithmetic.h"
#include "engine/job.h"
#include "engine/shards.h"

namespace evoconv {

/// Images whose warps come from one random sequence when a network is scored.
inline constexpr int kScoringBatch = 16;

inline Shards shards_of(const Recipe& recipe) { return {recipe.batch, divide_up(recipe.batch, recipe.shard)}; }

/// Fills in the warps of the shard that starts after `seen` images, and returns the seed of its fractional pools.
inline std::uint64_t draw_shard(const Job& job, const Shape& image, std::int64_t seen, std::span<Warp> warps) {
  Random random(job.seed, Stream::augmentation, seen);
  for (Warp& warp : warps) warp = draw_warp(job.recipe.augmentation, image, random);
  return random.seed();
}

/// `first` is the first image's place among those that are scored, and a multiple of kScoringBatch.
inline void draw_for_scoring(const Augmentation& augmentation, const Shape& image, std::size_t first,
                             std::span<Warp> warps) {
  for (std::size_t done = 0; done < warps.size(); done += kScoringBatch) {
    Random random(0, Stream::augmentation, first + done);
    for (Warp& warp : warps.subspan(done, std::min<std::size_t>(kScoringBatch, warps.size() - done)))
      warp = draw_warp(augmentation, image, random);
  }
}

}  // namespace evoconv
