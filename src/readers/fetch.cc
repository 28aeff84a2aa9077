#include <curl/curl.h>
#include <fmt/format.h>
#include <openssl/sha.h>

#include "readers/download.h"

namespace evoconv {
namespace {

constexpr std::size_t kLargestDownload = 256 << 20;

struct Transfer {
  const std::string& name;
  const ReadOptions& options;
  std::string bytes{};
  std::exception_ptr error{};  ///< callbacks must not throw through C

  static std::size_t on_bytes(char* bytes, std::size_t /*one*/, std::size_t count, void* data) {
    auto& self = *static_cast<Transfer*>(data);
    if (self.bytes.size() + count > kLargestDownload) return 0;
    self.bytes.append(bytes, count);
    return count;
  }

  static int on_progress(void* data, curl_off_t total, curl_off_t done, curl_off_t /*to_send*/, curl_off_t /*sent*/) {
    auto& self = *static_cast<Transfer*>(data);
    try {
      self.options.progress("Downloading " + self.name, done, total);
      return 0;
    } catch (...) {
      self.error = std::current_exception();
      return 1;
    }
  }
};

/// Returns why it failed, if it did.
std::string perform(const std::string& url, Transfer& transfer) {
  constexpr long kPatience = 30;
  const std::unique_ptr<CURL, void (*)(CURL*)> curl(curl_easy_init(), curl_easy_cleanup);
  std::array<char, CURL_ERROR_SIZE> reason{};
  curl_easy_setopt(curl.get(), CURLOPT_URL, url.c_str());
  curl_easy_setopt(curl.get(), CURLOPT_ERRORBUFFER, reason.data());
  curl_easy_setopt(curl.get(), CURLOPT_FOLLOWLOCATION, 1L);
  curl_easy_setopt(curl.get(), CURLOPT_FAILONERROR, 1L);
  curl_easy_setopt(curl.get(), CURLOPT_CONNECTTIMEOUT, kPatience);
  curl_easy_setopt(curl.get(), CURLOPT_LOW_SPEED_TIME, kPatience);
  curl_easy_setopt(curl.get(), CURLOPT_LOW_SPEED_LIMIT, 1L);
  curl_easy_setopt(curl.get(), CURLOPT_WRITEFUNCTION, Transfer::on_bytes);
  curl_easy_setopt(curl.get(), CURLOPT_WRITEDATA, &transfer);
  curl_easy_setopt(curl.get(), CURLOPT_XFERINFOFUNCTION, Transfer::on_progress);
  curl_easy_setopt(curl.get(), CURLOPT_XFERINFODATA, &transfer);
  curl_easy_setopt(curl.get(), CURLOPT_NOPROGRESS, 0L);
  const CURLcode code = curl_easy_perform(curl.get());
  if (transfer.error) std::rethrow_exception(transfer.error);
  return code == CURLE_OK ? "" : reason[0] != 0 ? reason.data() : curl_easy_strerror(code);
}

std::string sha256_of(std::string_view bytes) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), digest.data());
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

}  // namespace

Fetched fetch(const std::string& url, const PublishedData::File& file, const ReadOptions& options) {
  Transfer transfer{file.name, options};
  std::string problem = perform(url, transfer);
  if (problem.empty() && sha256_of(transfer.bytes) != file.sha256) problem = "its checksum is not the published one";
  return {std::move(transfer.bytes), std::move(problem)};
}

}  // namespace evoconv
