// Brings images into the lanes: transposing, augmenting, standardising and shrinking them, a run of pixels at a time.
#include <vector>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/cpu/input.cc"
#include <hwy/foreach_target.h>

#include "engine/cpu/image_lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace evoconv::cpu::HWY_NAMESPACE {
namespace {

static_assert(kRun % kLargestShrink == 0);

HWY_INLINE Vec blend(Vec from, Vec to, Vec share) { return hn::MulAdd(to - from, share, from); }

/// A Warp in each lane.
struct Warps {
  Vec xx, xy, x0, yx, yy, y0, gain, offset, left, top, right, bottom;
};

class InputKernel final : public Kernel {
 public:
  explicit InputKernel(const KernelSpec& spec)
      : target_(spec.wiring.target),
        image_(spec.graph.input.image),
        padding_(spec.graph.input.padding),
        first_channel_(spec.node.first_channel),
        shrink_(spec.shrink),
        images_(image_) {
    for (int c = first_channel_; c < first_channel_ + target_.shape.channels; ++c) {
      const float deviation = spec.graph.input.deviation[c];
      standards_.push_back({1 / (255 * deviation), -spec.graph.input.mean[c] / deviation});
    }
  }

  [[nodiscard]] Index scratch_size() const override { return Index{2} * kRun * image_.channels + kLanes; }

  void forward(const Pass& pass) override {
    const bool is_on_grid = std::ranges::all_of(pass.batch.warps, &Warp::is_on_grid);
    for (Index group = 0; group < pass.groups; ++group) {
      images_.point_at(pass, group);
      if (padding_ > 0) clear_group(target_, group);
      if (pass.batch.warps.empty()) {
        auto* words = reinterpret_cast<IntVec*>(vectors(pass.scratch) + kRun * image_.channels);
        for_each_run(pass, group, [&](Index row, Range run, Columns out) { copy(row, run, words, out); });
        continue;
      }
      const Warps warps = warps_of(pass, group);
      for_each_run(pass, group, [&](Index row, Range run, Columns out) {
        is_on_grid ? resample<false>(warps, row, run, out) : resample<true>(warps, row, run, out);
      });
    }
  }

 private:
  struct Standard {
    float scale;
    float offset;

    [[nodiscard]] HWY_INLINE Vec apply(Vec byte) const { return hn::MulAdd(byte, splat(scale), splat(offset)); }
  };

  static Warps warps_of(const Pass& pass, Index group) {
    const auto of = [&](float Warp::* field) {
      HWY_ALIGN float values[kLanes];
      for (int lane = 0; lane < kLanes; ++lane) values[lane] = pass.batch.warps[image_in(pass, group, lane)].*field;
      return hn::Load(kFloats, values);
    };
    return {of(&Warp::xx),         of(&Warp::xy),        of(&Warp::x0),          of(&Warp::yx),
            of(&Warp::yy),         of(&Warp::y0),        of(&Warp::gain),        of(&Warp::offset),
            of(&Warp::erase_left), of(&Warp::erase_top), of(&Warp::erase_right), of(&Warp::erase_bottom)};
  }

  /// Calls `read(row, columns, where their values go)` for all of the image that the target needs.
  template <class Read>
  HWY_INLINE void for_each_run(const Pass& pass, Index group, const Read& read) const {
    const Index shrink = shrink_;
    const Index width = (target_.shape.width - 2 * padding_) * shrink;
    const Columns large{vectors(pass.scratch), target_.shape.channels};
    for (Index row = 0; row < (target_.shape.height - 2 * padding_) * shrink; ++row) {
      Columns out{pixel(target_, group, row / shrink + padding_, padding_), target_.pitch()};
      for (Index first = 0; first < width; first += kRun, out.first = out.column(kRun / shrink)) {
        const Range run{first, std::min<Index>(kRun, width - first)};
        read(row, run, shrink > 1 ? large : out);
        if (shrink > 1) add_averages(large, run.count / shrink, out, row % shrink > 0);
      }
    }
  }

  HWY_INLINE void add_averages(Columns large, Index count, Columns out, bool adds) const {
    const Index shrink = shrink_;
    const Vec share = splat(1 / static_cast<float>(shrink * shrink));
    for (Index x = 0; x < count; ++x) {
      for (Index c = 0; c < large.pitch; ++c) {
        Vec sum = zero();
        for (Index i = x * shrink; i < (x + 1) * shrink; i += 2) sum += large.column(i)[c] + large.column(i + 1)[c];
        out.column(x)[c] = hn::MulAdd(sum, share, adds ? out.column(x)[c] : zero());
      }
    }
  }

  HWY_NOINLINE void copy(Index row, Range run, IntVec* words, Columns out) const {
    const Index step = image_.channels;
    images_.transpose_words((row * image_.width + run.first) * step, run.count * step, words);
    for (Index c = 0; c < std::ssize(standards_); ++c) {
      const Standard standard = standards_[c];
      Index at = first_channel_ + c;
      for (Index x = 0; x < run.count; ++x, at += step) {
        out.column(x)[c] = standard.apply(byte_of(words[at / kWordBytes], at % kWordBytes));
      }
    }
  }

  template <bool kInterpolates>
  HWY_NOINLINE void resample(const Warps& warps, Index row, Range run, Columns out) const {
    const Shape image = image_;
    const int row_bytes = image.width * image.channels;
    const Vec y = splat(static_cast<float>(row));
    IntVec corners[kRun];
    Vec down[kRun];
    Vec across[kRun];
    // A point on the far border lies at the end of the last square, so that its four corners are always in the image.
    const auto split = [](Vec position, int side, Vec& fraction) {
      position = hn::Clamp(position, zero(), splat(static_cast<float>(side - 1)));
      if (!kInterpolates) return hn::ConvertTo(kInts, position);
      const IntVec whole = hn::Min(hn::ConvertTo(kInts, position), hn::Set(kInts, std::max(side - 2, 0)));
      fraction = position - hn::ConvertTo(kFloats, whole);
      return whole;
    };
    const Vec row_x = hn::MulAdd(warps.xy, y, warps.x0);
    const Vec row_y = hn::MulAdd(warps.yy, y, warps.y0);
    Vec x = splat(static_cast<float>(run.first));
    for (Index i = 0; i < run.count; ++i, x += splat(1)) {
      corners[i] = split(hn::MulAdd(warps.yx, x, row_y), image.height, down[i]) * hn::Set(kInts, row_bytes) +
                   split(hn::MulAdd(warps.xx, x, row_x), image.width, across[i]) * hn::Set(kInts, image.channels);
    }

    const Vec erase_right = hn::IfThenElse(hn::And(y >= warps.top, y < warps.bottom), warps.right, warps.left);
    const Index right = image.width > 1 ? image.channels : 0;
    const Index below = image.height > 1 ? row_bytes : 0;
    const bool is_narrow = 2 * image.channels <= kWordBytes;  // then a word holds the next pixel too
    IntVec words[kInterpolates ? 4 : 1][kRun];
    for (Index c = 0; c < std::ssize(standards_); ++c) {
      const Index byte = c % kWordBytes;
      for (int corner = 0; byte == 0 && corner < (kInterpolates ? 4 : 1); corner += is_narrow ? 2 : 1) {
        images_.gather_words(first_channel_ + c + corner % 2 * right + corner / 2 * below, corners, run.count,
                             words[corner]);
      }
      const Vec scale = splat(standards_[c].scale) * warps.gain;
      const Vec offset = hn::MulAdd(splat(standards_[c].offset), warps.gain, warps.offset);
      x = splat(static_cast<float>(run.first));
      for (Index i = 0; i < run.count; ++i, x += splat(1)) {
        Vec value = byte_of(words[0][i], byte);
        if constexpr (kInterpolates) {
          const int side = is_narrow ? 0 : 1;
          const Index next = is_narrow ? byte + right : byte;
          value = blend(blend(value, byte_of(words[side][i], next), across[i]),
                        blend(byte_of(words[2][i], byte), byte_of(words[2 + side][i], next), across[i]), down[i]);
        }
        out.column(i)[c] =
            hn::IfThenZeroElse(hn::And(x >= warps.left, x < erase_right), hn::MulAdd(value, scale, offset));
      }
    }
  }

  Maps target_;
  Shape image_;
  int padding_;
  int first_channel_;
  int shrink_;
  std::vector<Standard> standards_;
  ImageLanes images_;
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
