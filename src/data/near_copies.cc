#include "data/near_copies.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "base/arithmetic.h"
#include "base/random.h"

namespace evoconv {
namespace {

constexpr int kSide = 8;
constexpr int kCells = kSide * kSide;
/// One cache line.
struct alignas(kCells) Thumbnail : std::array<std::uint8_t, kCells> {};

constexpr int kTables = 5;
constexpr int kPlanes = 20;
/// For each table, a bit for the side of each plane.
using Keys = std::array<std::uint32_t, kTables>;

// Squared distances, as shares of that between two unrelated images of the class.
constexpr double kNearThumbnail = 0.1 * 0.1;
constexpr double kNearImage = 0.14 * 0.14;
constexpr double kNextFrame = 0.4 * 0.4;

/// The rows or columns of a cell. In an image smaller than a thumbnail, cells share them.
struct Band {
  int begin = 0;
  int end = 0;
};

std::array<Band, kSide> bands_of(int side, int scale) {
  std::array<Band, kSide> bands;
  for (int cell = 0; cell < kSide; ++cell) {
    const int begin = cell * side / kSide;
    bands[cell] = {begin * scale, std::max(begin + 1, (cell + 1) * side / kSide) * scale};
  }
  return bands;
}

std::vector<Thumbnail> thumbnails_of(const Images& images, std::span<const int> members) {
  const int pitch = images.shape.width * images.shape.channels;
  const auto rows = bands_of(images.shape.height, 1);
  const auto columns = bands_of(images.shape.width, images.shape.channels);
  std::vector<Thumbnail> thumbnails(members.size());
  std::vector<std::uint32_t> sums(pitch + 1);
  for (std::size_t i = 0; i < members.size(); ++i) {
    std::uint8_t* cell = thumbnails[i].data();
    for (const auto [top, bottom] : rows) {
      const std::uint8_t* line = &images.image(members[i])[static_cast<std::size_t>(top) * pitch];
      std::copy_n(line, pitch, &sums[1]);
      for (int row = top + 1; row < bottom; ++row) {
        line += pitch;
        std::transform(line, line + pitch, &sums[1], &sums[1], std::plus());
      }
      std::partial_sum(sums.begin(), sums.end(), sums.begin());
      for (const auto [left, right] : columns) *cell++ = (sums[right] - sums[left]) / ((bottom - top) * (right - left));
    }
  }
  return thumbnails;
}

/// In 16 and 32 bits, which compilers turn into SIMD dot products. Up to 2^15 values cannot overflow.
int short_distance(const std::uint8_t* first, const std::uint8_t* second, std::size_t count) {
  int sum = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const auto difference = static_cast<std::int16_t>(first[i] - second[i]);
    sum += difference * difference;
  }
  return sum;
}

double squared_distance(std::span<const std::uint8_t> first, std::span<const std::uint8_t> second) {
  constexpr std::size_t kChunk = 1 << 15;
  double sum = 0;
  for (std::size_t at = 0; at < first.size(); at += kChunk)
    sum += short_distance(&first[at], &second[at], std::min(kChunk, first.size() - at));
  return sum;
}

/// The places, by their keys in one table and then in their own order: a radix sort.
std::vector<int> order_by(const std::vector<Keys>& keys, int table) {
  constexpr int kDigitBits = kPlanes / 2;
  std::vector<int> order(keys.size());
  std::vector<int> sorted(keys.size());
  std::iota(order.begin(), order.end(), 0);
  for (const int shift : {0, kDigitBits}) {
    const auto digit = [&](int place) { return (keys[place][table] >> shift) % (1U << kDigitBits); };
    std::array<int, 1U << kDigitBits> starts{};
    for (int place = 0; place < count_of(keys); ++place) ++starts[digit(place)];
    std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), 0);
    for (const int place : order) sorted[starts[digit(place)]++] = place;
    order.swap(sorted);
  }
  return order;
}

class Comparer {
 public:
  Comparer(const Images& images, std::span<const int> members)
      : images_(images), members_(members), thumbnails_(thumbnails_of(images, members)) {
    constexpr int kSampledPairs = 256;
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
    constexpr int kNeighbours = 4;
    constexpr int kLookAhead = 8;
    const std::vector<Keys> keys = hash();
    for (int table = 0; table < kTables; ++table) {
      const std::vector<int> order = order_by(keys, table);
      for (int i = 0; i < count(); ++i) {
        __builtin_prefetch(&thumbnails_[order[std::min(i + kLookAhead, count() - 1)]]);
        for (int j = std::max(0, i - kNeighbours); j < i; ++j) {
          const NearPair pair(order[j], order[i]);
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
    return short_distance(thumbnails_[first].data(), thumbnails_[second].data(), kCells);
  }

  [[nodiscard]] double image_distance(int first, int second) const {
    return squared_distance(images_.image(members_[first]), images_.image(members_[second]));
  }

  /// The planes go through the mean thumbnail.
  std::vector<Keys> hash() {
    using Vector = std::array<std::int16_t, kCells>;
    std::array<std::int64_t, kCells> totals{};
    for (const Thumbnail& thumbnail : thumbnails_)
      std::ranges::transform(totals, thumbnail, totals.begin(), std::plus());
    std::array<Vector, kTables * kPlanes> normals;
    std::array<std::int64_t, kTables * kPlanes> means;
    for (int plane = 0; plane < count_of(normals); ++plane) {
      for (std::int16_t& term : normals[plane]) term = static_cast<std::int16_t>(random_.between(-100, 100));
      means[plane] =
          std::inner_product(totals.begin(), totals.end(), normals[plane].begin(), std::int64_t{0}) / count();
    }
    std::vector<Keys> keys(count());
    for (int i = 0; i < count(); ++i) {
      Vector point;
      std::ranges::copy(thumbnails_[i], point.begin());
      for (int table = 0, plane = 0; table < kTables; ++table) {
        std::uint32_t key = 0;
        for (; plane < (table + 1) * kPlanes; ++plane) {
          const int height = std::inner_product(point.begin(), point.end(), normals[plane].begin(), 0);
          key = 2 * key + (height > means[plane] ? 1 : 0);
        }
        keys[i][table] = key;
      }
    }
    return keys;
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
