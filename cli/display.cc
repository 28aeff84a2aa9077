#include "display.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdio>

namespace evoconv::cli {
namespace {

std::atomic<bool> was_interrupted = false;

void on_signal(int number) {
  was_interrupted = true;
  (void)std::signal(number, SIG_DFL);
}

std::string clock_text(double seconds) {
  const auto whole = static_cast<std::int64_t>(seconds);
  if (whole < 3600) return fmt::format("{}:{:02}", whole / 60, whole % 60);
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

std::string progress_text(const Progress& progress) {
  std::string text = clock_text(progress.seconds);
  if (progress.time_limit) text += "/" + clock_text(*progress.time_limit);
  text += fmt::format("  {} evaluated", progress.evaluations);
  if (progress.validation_accuracy) {
    text +=
        fmt::format("  best {:.2f}% on validation, {} weights", 100 * *progress.validation_accuracy, progress.weights);
  }
  return text;
}

}  // namespace

Display::Display() : is_terminal_(isatty(STDERR_FILENO) != 0) {}

Display::~Display() { erase_line(); }

Observer Display::observer() {
  (void)std::signal(SIGINT, on_signal);
  (void)std::signal(SIGTERM, on_signal);
  return {[this](const std::string& text) { note(text); }, [this](const Progress& progress) { show(progress); },
          [this](auto... count) { show_count(count...); }, [] { return was_interrupted.load(); }};
}

void Display::note(const std::string& text) {
  erase_line();
  fmt::print(stderr, "{}\n", text);
}

void Display::show(const Progress& progress) {
  if (progress.seconds < next_line_) return;
  if (is_terminal_) {
    fmt::print(stderr, "\r{}\033[K", progress_text(progress));
    has_live_line_ = true;
    next_line_ = progress.seconds + 0.1;
  } else {
    if (next_line_ > 0) note(progress_text(progress));
    next_line_ = progress.seconds + std::clamp(progress.seconds / 4, 5.0, 300.0);
  }
}

void Display::show_count(std::string_view step, std::int64_t done, std::int64_t total) {
  constexpr int kBar = 30;
  const auto now = std::chrono::steady_clock::now();
  if (total == 0 || now - last_count_ < std::chrono::milliseconds(is_terminal_ ? 100 : 5000)) return;
  last_count_ = now;
  const std::int64_t filled = std::min(done, total) * kBar / total;
  if (!is_terminal_) return note(fmt::format("{} {}/{}", step, done, total));
  fmt::print(stderr, "\r{} [{:#<{}}{:<{}}] {}/{}\033[K", step, "", filled, "", kBar - filled, done, total);
  has_live_line_ = true;
}

void Display::erase_line() {
  if (has_live_line_) (void)std::fputs("\r\033[K", stderr);
  has_live_line_ = false;
}

}  // namespace evoconv::cli
