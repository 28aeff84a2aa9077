// Reads the bytes of a group's images into the lanes, four at a time. Highway includes this once for each SIMD target.
#if defined(EVOCONV_IMAGE_LANES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef EVOCONV_IMAGE_LANES_INL_H
#undef EVOCONV_IMAGE_LANES_INL_H
#else
#define EVOCONV_IMAGE_LANES_INL_H
#endif

#include <cstring>
#include <vector>

#include "engine/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace evoconv::cpu::HWY_NAMESPACE {

constexpr int kWordBytes = 4;
/// The most pixels that are read at a time.
constexpr int kRun = 32;

HWY_INLINE Vec byte_of(IntVec words, Index which) {
  return hn::ConvertTo(kFloats, hn::And(hn::ShiftRightSame(words, static_cast<int>(8 * which)), hn::Set(kInts, 0xFF)));
}

/// The place in the batch of a lane's image.
HWY_INLINE Index image_in(const Pass& pass, Index group, int lane) {
  return std::min<Index>(group * kLanes + lane, pass.images - 1);
}

class ImageLanes {
 public:
  explicit ImageLanes(const Shape& image)
      : ahead_(kRowsAhead * image.width * image.channels), copies_(image.size() * kLanes + sizeof(Vec)) {}

  void point_at(const Pass& pass, Index group) {
    constexpr std::size_t kCacheLine = 64;
    constexpr std::size_t kPrefetched = 4096;  // beyond this, the processor follows by itself
    const Images& images = *pass.batch.images;
    for (int lane = 0; lane < kLanes; ++lane) {
      const auto bytes = images.image(pass.batch.indices[image_in(pass, group, lane)]);
      starts_[lane] = bytes.data();
      for (std::size_t i = 0; i < std::min(bytes.size(), kPrefetched); i += kCacheLine) __builtin_prefetch(&bytes[i]);
      // Reads run up to a vector past an image, so the last ones are read from copies.
      if (bytes.data() - images.pixels.data() + bytes.size() + sizeof(Vec) <= images.pixels.size()) continue;
      starts_[lane] = &copies_[lane * bytes.size()];
      std::memcpy(&copies_[lane * bytes.size()], bytes.data(), bytes.size());
    }
  }

  /// The same `count` bytes of each image. It writes up to kLanes words too many.
  HWY_INLINE void transpose_words(Index first, Index count, IntVec* words) const {
    for (Index at = first; at < first + count; at += sizeof(Vec), words += kLanes) {
      Vec rows[kLanes];
      EVOCONV_UNROLL
      for (int lane = 0; lane < kLanes; ++lane) {
        prefetch(starts_[lane] + at, ahead_);
        std::memcpy(&rows[lane].raw, starts_[lane] + at, sizeof(Vec));
      }
      transpose(rows);
      EVOCONV_UNROLL
      for (int i = 0; i < kLanes; ++i) words[i] = hn::BitCast(kInts, rows[i]);
    }
  }

  /// The word at `first` plus each lane's own offset. Plain loads beat the gather instructions of AMD's processors.
  HWY_NOINLINE void gather_words(Index first, const IntVec* offsets, Index count, IntVec* words) const {
    constexpr int kTogether = std::min(kLanes, 4);
    for (int low = 0; low < kLanes; low += kTogether) {
      const std::uint8_t* starts[kTogether];
      const auto* offset = reinterpret_cast<const std::uint32_t*>(offsets) + low;
      auto* word = reinterpret_cast<std::uint32_t*>(words) + low;
      EVOCONV_UNROLL
      for (int lane = 0; lane < kTogether; ++lane) {
        starts[lane] = opaque(starts_[low + lane] + first);
        prefetch(starts[lane] + offset[lane], ahead_);
        prefetch(starts[lane] + offset[count / 2 * kLanes + lane], ahead_);
      }
      for (Index i = 0; i < count; ++i, offset = opaque(offset + kLanes), word = opaque(word + kLanes)) {
        EVOCONV_UNROLL
        for (int lane = 0; lane < kTogether; ++lane) std::memcpy(word + lane, starts[lane] + offset[lane], kWordBytes);
      }
    }
  }

 private:
  static constexpr Index kRowsAhead = 3;

  Index ahead_;  ///< bytes from what is read to what is prefetched
  const std::uint8_t* starts_[kLanes] = {};
  std::vector<std::uint8_t> copies_;
};

}  // namespace evoconv::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
