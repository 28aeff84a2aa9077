#include "data/near_copies.h"

#include <algorithm>
#include <array>

#include "base/arithmetic.h"
#include "base/random.h"

namespace evoconv {
namespace {

constexpr int kSide = 8;
constexpr int kCells = kSide * kSide;
using Thumbnail = std::array<std::uint8_t, kCells>;

// Squared distances, as shares of that between two unrelated images of the class.
constexpr double kNearThumbnail = 0.1 * 0.1;
constexpr double kNearImage = 0.14 * 0.14;
constexpr double kNextFrame = 0.4 * 0.4;

Thumbnail thumbnail_of(std::span<const std::uint8_t> image, const Shape& shape, std::vector<std::uint32_t>& sums) {
  const auto span_of = [](int cell, int side) {
    const int begin = cell * side / kSide;
    return std::pair(begin, std::max(begin + 1, (cell + 1) * side / kSide));
  };
  const int pitch = shape.width * shape.channels;
  Thumbnail thumbnail;
  for (int y = 0; y < kSide; ++y) {
    const auto [top, bottom] = span_of(y, shape.height);
    sums.assign(pitch, 0);
    for (int row = top; row < bottom; ++row) {
      const std::uint8_t* line = &image[static_cast<std::size_t>(row) * pitch];
      for (std::uint32_t& sum : sums) sum += *line++;
    }
    for (int x = 0; x < kSide; ++x) {
      const auto [left, right] = span_of(x, shape.width);
      std::uint32_t sum = 0;
      for (int at = left * shape.channels; at < right * shape.channels; ++at) sum += sums[at];
      thumbnail[y * kSide + x] = sum / ((bottom - top) * (right - left) * shape.channels);
    }
  }
  return thumbnail;
}

double squared_distance(std::span<const std::uint8_t> first, std::span<const std::uint8_t> second) {
  std::int64_t sum = 0;
  for (std::size_t i = 0; i < first.size(); ++i) sum += (first[i] - second[i]) * (first[i] - second[i]);
  return static_cast<double>(sum);
}

class Comparer {
 public:
  Comparer(const Images& images, std::span<const int> members) : images_(images), members_(members) {
    constexpr int kSampledPairs = 256;
    std::vector<std::uint32_t> sums;
    for (const int index : members) thumbnails_.push_back(thumbnail_of(images.image(index), images.shape, sums));
    std::vector<double> whole;
    for (int i = 0; i < kSampledPairs; ++i) {
      const int first = random_.below(count());
      const int second = (first + 1 + random_.below(count() - 1)) % count();
      sampled_.push_back(thumbnail_distance(first, second));
      whole.push_back(image_distance(first, second));
    }
    // Not the median, since half of all pairs may come from one video.
    std::ranges::sort(sampled_);
    std::ranges::sort(whole);
    usual_thumbnail_ = sampled_[kSampledPairs * 3 / 4];
    usual_image_ = whole[kSampledPairs * 3 / 4];
  }

  /// Neighbours in the order of the files, if they are alike far more often than chance makes them.
  [[nodiscard]] std::vector<NearPair> frames() const {
    constexpr double kExcess = 0.3;
    constexpr int kFewestPairs = 8;
    const double near = kNextFrame * usual_thumbnail_;
    std::vector<NearPair> pairs;
    for (int i = 1; i < count(); ++i) {
      if (thumbnail_distance(i - 1, i) < near) pairs.emplace_back(i - 1, i);
    }
    const double chance = static_cast<double>(std::ranges::lower_bound(sampled_, near) - sampled_.begin());
    const double expected = (chance / count_of(sampled_) + kExcess) * (count() - 1);
    if (count_of(pairs) < std::max<double>(expected, kFewestPairs)) pairs.clear();
    return pairs;
  }

  /// Near images mostly fall on the same sides of random planes, so only those that do are compared.
  void add_copies(std::vector<NearPair>& pairs) {
    constexpr int kTables = 5;
    constexpr int kNeighbours = 4;
    std::vector<std::pair<std::uint32_t, int>> order(count());
    for (int table = 0; table < kTables; ++table) {
      hash_into(order);
      std::ranges::sort(order);
      for (int i = 0; i < count(); ++i) {
        for (int j = std::max(0, i - kNeighbours); j < i; ++j) {
          const NearPair pair(order[j].second, order[i].second);
          if (thumbnail_distance(pair.first, pair.second) < kNearThumbnail * usual_thumbnail_ &&
              image_distance(pair.first, pair.second) < kNearImage * usual_image_) {
            pairs.push_back(pair);
          }
        }
      }
    }
  }

 private:
  [[nodiscard]] int count() const { return count_of(members_); }

  [[nodiscard]] double thumbnail_distance(int first, int second) const {
    return squared_distance(thumbnails_[first], thumbnails_[second]);
  }

  [[nodiscard]] double image_distance(int first, int second) const {
    return squared_distance(images_.image(members_[first]), images_.image(members_[second]));
  }

  void hash_into(std::vector<std::pair<std::uint32_t, int>>& order) {
    constexpr int kPlanes = 20;
    for (int i = 0; i < count(); ++i) order[i] = {0, i};
    std::vector<int> heights(count());
    for (int plane = 0; plane < kPlanes; ++plane) {
      std::array<std::int16_t, kCells> normal{};
      for (std::int16_t& term : normal) term = static_cast<std::int16_t>(random_.between(-100, 100));
      std::int64_t total = 0;
      for (int i = 0; i < count(); ++i) {
        int height = 0;
        for (int cell = 0; cell < kCells; ++cell) height += normal[cell] * thumbnails_[i][cell];
        total += heights[i] = height;
      }
      const std::int64_t mean = total / count();
      for (int i = 0; i < count(); ++i) order[i].first = 2 * order[i].first + (heights[i] > mean ? 1 : 0);
    }
  }

  const Images& images_;
  std::span<const int> members_;
  Random random_{0};
  std::vector<Thumbnail> thumbnails_;
  std::vector<double> sampled_;  ///< thumbnail distances of random pairs, in order
  double usual_thumbnail_ = 0;
  double usual_image_ = 0;
};

}  // namespace

std::vector<NearPair> find_near_copies(const Images& images, std::span<const int> members) {
  if (members.size() < 3) return {};
  Comparer comparer(images, members);
  std::vector<NearPair> pairs = comparer.frames();
  comparer.add_copies(pairs);
  return pairs;
}

}  // namespace evoconv
