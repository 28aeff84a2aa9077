#include "display.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <csignal>
#include <cstdio>

namespace evoconv::cli {
namespace {

std::atomic<bool> was_interrupted = false;

std::atomic<std::chrono::steady_clock::time_point> first_signal;

/// `timeout` and job schedulers signal both the process and its group, and such an echo is no second request.
void on_signal(int number) {
  const auto now = std::chrono::steady_clock::now();
  if (!was_interrupted) first_signal = now;
  was_interrupted = true;
  if (now - first_signal.load() < std::chrono::milliseconds(200)) return;
  (void)std::signal(number, SIG_DFL);
  (void)std::raise(number);
}

std::string clock_text(double seconds) {
  const auto whole = static_cast<std::int64_t>(seconds);
  if (whole < 3600) return fmt::format("{}:{:02}", whole / 60, whole % 60);
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

std::string progress_text(const Progress& progress) {
  std::string text = progress.time_limit ? clock_text(std::max(*progress.time_limit - progress.seconds, 0.0)) + " left"
                                         : clock_text(progress.seconds);
  text += fmt::format("  {}{} evaluated", progress.evaluations,
                      progress.evaluation_limit ? fmt::format("/{}", *progress.evaluation_limit) : "");
  if (progress.validation_accuracy) {
    text +=
        fmt::format("  best {:.2f}% on validation, {} weights", 100 * *progress.validation_accuracy, progress.weights);
  }
  return text;
}

/// The best accuracy at even times so far, from its lowest to its highest.
std::string trend_text(const std::vector<std::pair<double, double>>& trend, double now) {
  constexpr std::array kBars{"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  constexpr int kLength = 10;
  if (trend.empty()) return "";
  std::vector<double> values;
  for (int i = 1; i <= kLength; ++i) {
    const auto after = std::ranges::upper_bound(trend, std::lerp(trend[0].first, now, 1.0 * i / kLength), {},
                                                &std::pair<double, double>::first);
    values.push_back(std::prev(after)->second);
  }
  const auto [low, high] = std::ranges::minmax(values);
  std::string text = " ";
  for (const double value : values) text += kBars[high > low ? std::lround(7 * (value - low) / (high - low)) : 0];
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
    if (progress.validation_accuracy && (trend_.empty() || trend_.back().second != progress.validation_accuracy)) {
      trend_.emplace_back(progress.seconds, *progress.validation_accuracy);
    }
    // With wrapping off, a narrow terminal cuts the line and does not scroll.
    fmt::print(stderr, "\r\033[?7l{}{}\033[K\033[?7h", progress_text(progress), trend_text(trend_, progress.seconds));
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
