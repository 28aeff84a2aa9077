// A compact binary form for what is stored or sent in bulk. A type takes part through a function
// `fields(archive, value)` that passes its members to the archive, and so serves for both writing and reading.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "base/error.h"

namespace evoconv {

static_assert(std::endian::native == std::endian::little, "numbers are written as they lie in memory");

using Bytes = std::vector<std::uint8_t>;
using ByteView = std::span<const std::uint8_t>;

template <class T>
concept Scalar = std::is_arithmetic_v<T> || std::is_enum_v<T>;

/// A vector or a string.
template <class T>
concept Sequence = requires(T values) { values.resize(0); };

/// Lets one `fields` function take a value to read into, and a const one to write.
template <class T, class Plain>
concept MaybeConst = std::is_same_v<std::remove_const_t<T>, Plain>;

/// Hands the bytes of values to `sink(data, size)`.
template <class Sink>
class ByteWriter {
 public:
  explicit ByteWriter(Sink sink) : sink_(sink) {}

  void operator()(const auto&... values) { (write(values), ...); }

 private:
  template <class T>
  void write(const T& value) {
    if constexpr (Scalar<T>) {
      sink_(&value, sizeof value);
    } else if constexpr (!std::is_empty_v<T>) {
      fields(*this, value);
    }
  }

  template <Sequence T>
  void write(const T& values) {
    write(std::uint64_t{values.size()});
    if constexpr (Scalar<typename T::value_type>) {
      if (!values.empty()) sink_(values.data(), values.size() * sizeof(typename T::value_type));
    } else {
      for (const auto& value : values) write(value);
    }
  }

  template <class Key, class Value>
  void write(const std::map<Key, Value>& entries) {
    write(std::uint64_t{entries.size()});
    for (const auto& [key, value] : entries) (*this)(key, value);
  }

  template <class First, class Second>
  void write(const std::pair<First, Second>& pair) {
    (*this)(pair.first, pair.second);
  }

  template <class T>
  void write(const std::optional<T>& value) {
    write(value.has_value());
    if (value) write(*value);
  }

  template <class... Kinds>
  void write(const std::variant<Kinds...>& value) {
    write(static_cast<std::uint8_t>(value.index()));
    std::visit([this](const auto& held) { this->write(held); }, value);
  }

  Sink sink_;
};

/// Throws InputError rather than read past the end, or make a list longer than the bytes that are left.
class ByteReader {
 public:
  explicit ByteReader(ByteView bytes) : rest_(bytes) {}

  void operator()(auto&... values) { (read(values), ...); }

  [[nodiscard]] bool is_at_end() const { return rest_.empty(); }

 private:
  void take(void* data, std::size_t size) {
    if (size > rest_.size()) refuse("it is cut short");
    std::memcpy(data, rest_.data(), size);
    rest_ = rest_.subspan(size);
  }

  template <class T>
  T next() {
    T value{};
    take(&value, sizeof value);
    return value;
  }

  std::size_t next_count(std::size_t least_size) {
    const auto count = next<std::uint64_t>();
    if (count > rest_.size() / least_size) refuse("it is cut short");
    return count;
  }

  void read(bool& value) { value = next<std::uint8_t>() != 0; }

  template <class T>
  void read(T& value) {
    if constexpr (Scalar<T>) {
      value = next<T>();
    } else if constexpr (!std::is_empty_v<T>) {
      fields(*this, value);
    }
  }

  template <Sequence T>
  void read(T& values) {
    using Value = typename T::value_type;
    values.resize(next_count(Scalar<Value> ? sizeof(Value) : 1));
    if constexpr (Scalar<Value>) {
      if (!values.empty()) take(values.data(), values.size() * sizeof(Value));
    } else {
      for (Value& value : values) read(value);
    }
  }

  template <class Key, class Value>
  void read(std::map<Key, Value>& entries) {
    entries.clear();
    for (std::size_t left = next_count(1); left > 0; --left) {
      std::pair<Key, Value> entry;
      read(entry);
      entries.insert(entries.end(), std::move(entry));
    }
  }

  template <class First, class Second>
  void read(std::pair<First, Second>& pair) {
    (*this)(pair.first, pair.second);
  }

  template <class T>
  void read(std::optional<T>& value) {
    value.reset();
    if (next<std::uint8_t>() != 0) read(value.emplace());
  }

  template <class... Kinds>
  void read(std::variant<Kinds...>& value) {
    const std::size_t index = next<std::uint8_t>();
    if (index >= sizeof...(Kinds)) refuse("it has a part of an unknown kind");
    std::size_t place = 0;
    ((place++ == index ? read(value.template emplace<Kinds>()) : void()), ...);
  }

  ByteView rest_;
};

Bytes to_bytes(const auto&... values) {
  std::size_t size = 0;
  ByteWriter([&](const void* /*data*/, std::size_t more) { size += more; })(values...);
  constexpr std::size_t kRoomForAChecksum = 16;
  Bytes bytes;
  bytes.reserve(size + kRoomForAChecksum);
  bytes.resize(size);
  ByteWriter([next = bytes.data()](const void* data, std::size_t more) mutable {
    std::memcpy(next, data, more);
    next += more;
  })(values...);
  return bytes;
}

void from_bytes(ByteView bytes, auto&... values) {
  ByteReader reader(bytes);
  reader(values...);
  if (!reader.is_at_end()) refuse("it goes on past its end");
}

inline ByteView bytes_of(std::string_view text) {
  return {reinterpret_cast<const std::uint8_t*>(text.data()), text.size()};
}

inline std::string_view text_of(ByteView bytes) { return {reinterpret_cast<const char*>(bytes.data()), bytes.size()}; }

}  // namespace evoconv
