#include "network/weights.h"

#include <fmt/format.h>

#include "base/error.h"
#include "base/named_enum.h"

namespace evoconv {
namespace {

const Weights::Entry* find_entry(const std::vector<Weights::Entry>& entries, WeightKey key) {
  const auto entry = std::ranges::lower_bound(entries, key, {}, &Weights::Entry::key);
  return entry != entries.end() && entry->key == key ? &*entry : nullptr;
}

}  // namespace

std::string WeightKey::name() const { return fmt::format("{}.{}", name_of(kind), id); }

std::optional<Tensor> Weights::find(WeightKey key) const {
  const Entry* entry = find_entry(entries_, key);
  return entry != nullptr ? std::optional((*this)[*entry]) : std::nullopt;
}

const Weights::Entry& Weights::entry_of(WeightKey key) const {
  const Entry* entry = find_entry(entries_, key);
  if (entry == nullptr) fail("the network has no tensor {}", key.name());
  return *entry;
}

void Weights::reserve(std::size_t tensors, std::size_t values) {
  entries_.reserve(tensors);
  values_.reserve(values);
}

void Weights::append(WeightKey key, const Tensor& tensor) {
  if ((!empty() && entries_.back().key >= key) || std::ssize(tensor.values) != tensor.shape.volume())
    fail("tensor {} is out of order, or does not fill its shape", key.name());
  entries_.push_back({key, tensor.shape, std::ssize(values_)});
  values_.insert(values_.end(), tensor.values.begin(), tensor.values.end());
}

void Weights::set(WeightKey key, const Tensor& tensor) {
  Weights all;
  all.append(key, tensor);
  all.fill_from(*this);
  *this = std::move(all);
}

void Weights::fill_from(const Weights& other, const std::function<bool(WeightKey)>& is_wanted) {
  std::vector<const Entry*> taken;
  std::size_t total = values_.size();
  auto own = entries_.begin();
  for (const Entry& entry : other.entries_) {
    while (own != entries_.end() && own->key < entry.key) ++own;
    if ((own != entries_.end() && own->key == entry.key) || (is_wanted && !is_wanted(entry.key))) continue;
    taken.push_back(&entry);
    total += entry.shape.volume();
  }
  if (taken.empty()) return;

  Weights all;
  all.reserve(size() + taken.size(), total);
  own = entries_.begin();
  for (const Entry* entry : taken) {
    for (; own != entries_.end() && own->key < entry->key; ++own) all.append(own->key, (*this)[*own]);
    all.append(entry->key, other[*entry]);
  }
  for (; own != entries_.end(); ++own) all.append(own->key, (*this)[*own]);
  *this = std::move(all);
}

void Weights::place_entries() {
  std::int64_t offset = 0;
  for (Entry& entry : entries_) {
    double volume = 1;
    for (const int side : entry.shape.all) volume *= std::max(side, 0);
    const bool is_in_order = &entry == entries_.data() || (&entry - 1)->key < entry.key;
    if (!is_in_order || volume < 1 || volume > static_cast<double>(values_.size())) refuse("it has a damaged tensor");
    entry.offset = offset;
    offset += entry.shape.volume();
  }
  if (offset != std::ssize(values_)) refuse("its tensors do not match its values");
}

}  // namespace evoconv
