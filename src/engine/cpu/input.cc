// Brings images into the lanes: transposing, augmenting and standardising in one sweep.
#include <cstring>
#include <vector>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/cpu/input.cc"
#include <hwy/foreach_target.h>

#include "engine/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace evoconv::cpu::HWY_NAMESPACE {
namespace {

/// Gathers are slow, so each one fetches four neighbouring bytes of every image.
constexpr int kWordBytes = 4;

HWY_INLINE Vec byte_of(IntVec words, int which) {
  return hn::ConvertTo(kFloats, hn::And(hn::ShiftRightSame(words, 8 * which), hn::Set(kInts, 0xFF)));
}

HWY_INLINE Vec blend(Vec from, Vec to, Vec share) { return hn::MulAdd(to - from, share, from); }

class InputKernel final : public Kernel {
 public:
  explicit InputKernel(const KernelSpec& spec)
      : target_(spec.wiring.target),
        image_(spec.graph.input.image),
        padding_(spec.graph.input.padding),
        first_channel_(spec.node.first_channel),
        staged_(image_.size() * kLanes + kWordBytes) {
    for (int c = first_channel_; c < first_channel_ + target_.shape.channels; ++c) {
      const float deviation = spec.graph.input.deviation[c];
      standards_.push_back({1 / (255 * deviation), -spec.graph.input.mean[c] / deviation});
    }
  }

  void forward(const Pass& pass) override {
    const bool is_on_grid = std::ranges::all_of(pass.batch.warps, &Warp::is_on_grid);
    for (Index group = 0; group < pass.groups; ++group) {
      for (int lane = 0; lane < kLanes; ++lane) {
        const auto bytes = pass.batch.images->image(pass.batch.indices[image_in(pass, group, lane)]);
        std::memcpy(&staged_[lane * bytes.size()], bytes.data(), bytes.size());
      }
      if (padding_ > 0) clear_group(target_, group);
      if (pass.batch.warps.empty()) {
        transpose(group);
      } else if (is_on_grid) {
        resample<false>(pass, group);
      } else {
        resample<true>(pass, group);
      }
    }
  }

 private:
  struct Standard {
    float scale;
    float offset;

    [[nodiscard]] HWY_INLINE Vec apply(Vec byte) const { return hn::MulAdd(byte, splat(scale), splat(offset)); }
  };

  static Index image_in(const Pass& pass, Index group, int lane) {
    return std::min<Index>(group * kLanes + lane, pass.images - 1);
  }

  /// The word at a byte offset of each lane's image.
  [[nodiscard]] HWY_INLINE IntVec gather(IntVec offsets) const {
    const IntVec starts = hn::Iota(kInts, 0) * hn::Set(kInts, static_cast<int>(image_.size()));
    return hn::GatherOffset(kInts, reinterpret_cast<const std::int32_t*>(staged_.data()), starts + offsets);
  }

  void transpose(Index group) const {
    const Shape image = image_;
    const Index pitch = target_.pitch();
    const int channels = target_.shape.channels;
    IntVec words = hn::Zero(kInts);
    int word_start = -kWordBytes;
    for (int y = 0; y < image.height; ++y) {
      Vec* out = pixel(target_, group, y + padding_, padding_);
      for (int x = 0; x < image.width; ++x) {
        for (int c = 0; c < channels; ++c) {
          const int at = (y * image.width + x) * image.channels + first_channel_ + c;
          if (at >= word_start + kWordBytes) {
            word_start = at;
            words = gather(hn::Set(kInts, at));
          }
          out[x * pitch + c] = standards_[c].apply(byte_of(words, at - word_start));
        }
      }
    }
  }

  /// Calls `emit(channel, value in 0..255)` for the point (y, x) of each lane's image.
  template <bool kInterpolates, class Emit>
  HWY_INLINE void sample(Vec y, Vec x, const Emit& emit) const {
    const auto step = [](Mask moves, int bytes) {
      return hn::IfThenElseZero(hn::RebindMask(kInts, moves), hn::Set(kInts, bytes));
    };
    const int row_bytes = image_.width * image_.channels;
    const IntVec row = hn::ConvertTo(kInts, y);
    const IntVec column = hn::ConvertTo(kInts, x);
    const Vec down = y - hn::ConvertTo(kFloats, row);
    const Vec across = x - hn::ConvertTo(kFloats, column);
    const IntVec corner = row * hn::Set(kInts, row_bytes) + column * hn::Set(kInts, image_.channels);
    for (int first = 0; first < target_.shape.channels; first += kWordBytes) {
      const int count = std::min(kWordBytes, target_.shape.channels - first);
      const IntVec at = corner + hn::Set(kInts, first_channel_ + first);
      const IntVec top_left = gather(at);
      if (!kInterpolates) {
        for (int c = 0; c < count; ++c) emit(first + c, byte_of(top_left, c));
        continue;
      }
      const IntVec below = at + step(down > zero(), row_bytes);
      const IntVec right = step(across > zero(), image_.channels);
      const IntVec bottom_left = gather(below);
      const bool is_grey = image_.channels == 1;  // then a word holds the next pixel too
      const IntVec top_right = is_grey ? hn::ShiftRight<8>(top_left) : gather(at + right);
      const IntVec bottom_right = is_grey ? hn::ShiftRight<8>(bottom_left) : gather(below + right);
      for (int c = 0; c < count; ++c) {
        emit(first + c, blend(blend(byte_of(top_left, c), byte_of(top_right, c), across),
                              blend(byte_of(bottom_left, c), byte_of(bottom_right, c), across), down));
      }
    }
  }

  template <bool kInterpolates>
  void resample(const Pass& pass, Index group) const {
    const auto lanes_of = [&](float Warp::* field) {
      HWY_ALIGN float values[kLanes];
      for (int lane = 0; lane < kLanes; ++lane) values[lane] = pass.batch.warps[image_in(pass, group, lane)].*field;
      return hn::Load(kFloats, values);
    };
    const auto inside = [](Vec position, int side) {
      return hn::Clamp(position, zero(), splat(static_cast<float>(side - 1)));
    };
    const Vec xx = lanes_of(&Warp::xx);
    const Vec yx = lanes_of(&Warp::yx);
    const Vec gain = lanes_of(&Warp::gain);
    const Vec offset = lanes_of(&Warp::offset);
    const Vec left = lanes_of(&Warp::erase_left);
    const Vec right = lanes_of(&Warp::erase_right);
    const Vec top = lanes_of(&Warp::erase_top);
    const Vec bottom = lanes_of(&Warp::erase_bottom);
    const Vec xy = lanes_of(&Warp::xy);
    const Vec x0 = lanes_of(&Warp::x0);
    const Vec yy = lanes_of(&Warp::yy);
    const Vec y0 = lanes_of(&Warp::y0);
    for (int row = 0; row < image_.height; ++row) {
      const Vec y = splat(static_cast<float>(row));
      const Vec row_x = hn::MulAdd(xy, y, x0);
      const Vec row_y = hn::MulAdd(yy, y, y0);
      const Mask row_erased = hn::And(y >= top, y < bottom);
      for (int column = 0; column < image_.width; ++column) {
        const Vec x = splat(static_cast<float>(column));
        const Mask erased = hn::And(row_erased, hn::And(x >= left, x < right));
        Vec* out = pixel(target_, group, row + padding_, column + padding_);
        sample<kInterpolates>(inside(hn::MulAdd(yx, x, row_y), image_.height),
                              inside(hn::MulAdd(xx, x, row_x), image_.width), [&](int c, Vec byte) {
                                out[c] =
                                    hn::IfThenZeroElse(erased, hn::MulAdd(standards_[c].apply(byte), gain, offset));
                              });
      }
    }
  }

  Maps target_;
  Shape image_;
  int padding_;
  int first_channel_;
  std::vector<Standard> standards_;
  std::vector<std::uint8_t> staged_;  ///< one group's images, so that 32-bit offsets reach them in any data set
};

KernelPtr make_input(const KernelSpec& spec) { return std::make_unique<InputKernel>(spec); }

int lane_count() { return kLanes; }

}  // namespace
}  // namespace evoconv::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace evoconv::cpu {
EVOCONV_EXPORT_KERNEL(input)

HWY_EXPORT(lane_count);
int lanes() { return HWY_DYNAMIC_DISPATCH(lane_count)(); }
}  // namespace evoconv::cpu
#endif
