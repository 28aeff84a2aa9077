#pragma once

#include <string>

#include <chrono>

#include "evoconv/evoconv.h"

namespace evoconv::cli {

/// Notes and progress on stderr: one live line on a terminal, a plain line now and then otherwise.
class Display {
 public:
  Display();
  ~Display();
  Display(const Display&) = delete;
  Display& operator=(const Display&) = delete;

  /// Before other output.
  void erase_line();

  /// Also makes Ctrl-C and SIGTERM end the work in good order. A second signal ends the process at once.
  Observer observer();

 private:
  void note(const std::string& text);
  void show(const Progress& progress);
  void show_count(std::string_view step, std::int64_t done, std::int64_t total);

  bool is_terminal_;
  std::vector<std::pair<double, double>> trend_;  ///< seconds and best accuracy, at each change
  bool has_live_line_ = false;
  double next_line_ = 0;
  std::chrono::steady_clock::time_point last_count_ = std::chrono::steady_clock::now();
};

}  // namespace evoconv::cli
