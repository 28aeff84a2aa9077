#include "data/hash.h"

#include <xxhash.h>

namespace evoconv {

std::uint64_t hash_bytes(std::span<const std::byte> bytes, int salt) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), salt);
}

}  // namespace evoconv
