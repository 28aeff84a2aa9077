#pragma once

#include <algorithm>
#include <array>
#include <compare>
#include <cstdint>
#include <functional>
#include <optional>
#include <ranges>
#include <span>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "network/graph.h"

namespace evoconv {

enum class WeightKind : std::uint8_t { filter, pool_scale, bias, norm_scale, norm_shift, norm_mean, norm_variance };
constexpr auto names_of(WeightKind /*tag*/) {
  return std::array{"filter", "pool_scale", "bias", "norm_scale", "norm_shift", "norm_mean", "norm_variance"};
}

/// Running statistics are measured, not trained.
constexpr bool is_statistic(WeightKind kind) {
  return kind == WeightKind::norm_mean || kind == WeightKind::norm_variance;
}

struct WeightKey {
  WeightKind kind = WeightKind::filter;
  Id id = 0;

  /// As in "filter.12".
  [[nodiscard]] std::string name() const;
  auto operator<=>(const WeightKey&) const = default;
};

/// A tensor's sizes.
struct Sides {
  Sides() = default;
  Sides(std::initializer_list<int> sizes) {
    for (const int size : sizes) all.at(count++) = size;
  }

  [[nodiscard]] const int* begin() const { return all.data(); }
  [[nodiscard]] const int* end() const { return all.data() + std::min<std::size_t>(count, all.size()); }
  int operator[](int axis) const { return all[axis]; }
  [[nodiscard]] std::int64_t volume() const { return std::int64_t{all[0]} * all[1] * all[2] * all[3]; }
  bool operator==(const Sides&) const = default;

  std::array<int, 4> all{1, 1, 1, 1};
  std::uint8_t count = 0;
};

/// A view. A filter is [output channel][input channel of the group][row][column]; all others have one dimension.
template <class Float>
struct TensorView {
  Sides shape;
  std::span<Float> values;

  operator TensorView<const float>() const { return {shape, values}; }
};
using Tensor = TensorView<const float>;
using MutableTensor = TensorView<float>;

/// Tensors by key. EXACT's networks have a thousand tiny ones and are copied often, so all share one buffer, in the
/// order of their keys. Adding or removing a tensor invalidates all views.
class Weights {
 public:
  struct Entry {
    WeightKey key;
    Sides shape;
    std::int64_t offset = 0;

    bool operator==(const Entry&) const = default;
  };

  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }
  [[nodiscard]] bool empty() const { return entries_.empty(); }
  [[nodiscard]] std::size_t size() const { return entries_.size(); }
  [[nodiscard]] std::span<const float> values() const { return values_; }
  [[nodiscard]] std::span<float> values() { return values_; }

  [[nodiscard]] Tensor operator[](const Entry& entry) const {
    return {entry.shape, values().subspan(entry.offset, entry.shape.volume())};
  }
  [[nodiscard]] MutableTensor operator[](const Entry& entry) {
    return {entry.shape, values().subspan(entry.offset, entry.shape.volume())};
  }
  /// Throws Error if there is none.
  [[nodiscard]] Tensor at(WeightKey key) const { return (*this)[entry_of(key)]; }
  [[nodiscard]] MutableTensor at(WeightKey key) { return (*this)[entry_of(key)]; }
  [[nodiscard]] std::optional<Tensor> find(WeightKey key) const;
  [[nodiscard]] bool contains(WeightKey key) const { return find(key).has_value(); }

  void reserve(std::size_t tensors, std::size_t values);
  /// The key must be greater than all so far.
  void append(WeightKey key, const Tensor& tensor);
  /// Adds or replaces. The tensor may be one of these.
  void set(WeightKey key, const Tensor& tensor);
  /// Takes the tensors of `other` that these lack, if they are wanted.
  void fill_from(const Weights& other, const std::function<bool(WeightKey)>& is_wanted = {});

  bool operator==(const Weights&) const = default;

  friend void fields(auto& archive, MaybeConst<Weights> auto& weights) {
    archive(weights.entries_, weights.values_);
    if constexpr (std::is_same_v<decltype(archive), ByteReader&>) weights.place_entries();
  }

 private:
  [[nodiscard]] const Entry& entry_of(WeightKey key) const;
  /// Throws InputError unless the entries are in order and cover the values.
  void place_entries();

  std::vector<Entry> entries_;
  std::vector<float> values_;
};

void fields(auto& archive, MaybeConst<Weights::Entry> auto& entry) {
  auto& sides = entry.shape.all;
  archive(entry.key.kind, entry.key.id, entry.shape.count, sides[0], sides[1], sides[2], sides[3]);
}

}  // namespace evoconv
