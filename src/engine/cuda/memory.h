#pragma once

#include <algorithm>
#include <limits>
#include <new>
#include <span>
#include <vector>

#include "engine/cuda/gpu.h"

namespace evoconv::cuda {

/// Kernels index with ints. What is too large for that is treated as too large for the memory.
inline int checked_size(std::int64_t size) {
  if (size > std::numeric_limits<int>::max() - (1 << 16)) throw std::bad_alloc();
  return static_cast<int>(size);
}

/// Owns buffers on the device.
class Memory {
 public:
  explicit Memory(Queue& queue) : queue_(queue) {}
  ~Memory() {
    for (void* buffer : buffers_) queue_.release(buffer);
  }
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;

  [[nodiscard]] Queue& queue() const { return queue_; }

  /// Null if the count is zero.
  template <class T>
  T* allocate(std::size_t count) {
    if (count == 0) return nullptr;
    buffers_.reserve(buffers_.size() + 1);
    return static_cast<T*>(buffers_.emplace_back(queue_.allocate(count * sizeof(T))));
  }

  template <class T>
  T* zeros(std::size_t count) {
    T* buffer = allocate<T>(count);
    if (count > 0) queue_.clear(buffer, count * sizeof(T));
    return buffer;
  }

  template <class T>
  T* copy_of(const std::vector<T>& values) {
    T* buffer = allocate<T>(values.size());
    write(buffer, values);
    return buffer;
  }

  /// A buffer may be const to kernels and still be the host's to fill.
  template <class T>
  void write(const T* buffer, std::type_identity_t<std::span<const T>> values) const {
    if (!values.empty()) queue_.copy(const_cast<T*>(buffer), values.data(), values.size_bytes(), true);
  }

  template <class T>
  std::vector<T> read(const T* buffer, std::size_t count) const {
    std::vector<T> values(count);
    if (count > 0) queue_.copy(values.data(), buffer, count * sizeof(T), false);
    return values;
  }

 private:
  Queue& queue_;
  std::vector<void*> buffers_;
};

}  // namespace evoconv::cuda
