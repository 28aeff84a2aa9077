#include "cluster/boinc/md5.h"

#include <fmt/ranges.h>
#include <openssl/evp.h>

#include <array>

namespace evoconv::boinc {

std::string md5(ByteView bytes) {
  std::array<unsigned char, 16> digest{};
  if (EVP_Digest(bytes.data(), bytes.size(), digest.data(), nullptr, EVP_md5(), nullptr) != 1)
    fail("OpenSSL offers no MD5 here, and BOINC needs it");
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

}  // namespace evoconv::boinc
