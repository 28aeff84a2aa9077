#pragma once

#include <string>

#include "evoconv/evoconv.h"

namespace evoconv::cli {

/// Notes and progress on stderr: one live line on a terminal, a plain line now and then otherwise.
class Display {
 public:
  Display();
  ~Display();
  Display(const Display&) = delete;
  Display& operator=(const Display&) = delete;

  /// Also makes Ctrl-C and SIGTERM end the work in good order. A second signal ends the process at once.
  Observer observer();

 private:
  void note(const std::string& text);
  void show(const Progress& progress);
  void erase_line();

  bool is_terminal_;
  bool has_live_line_ = false;
  double next_line_ = 0;
};

}  // namespace evoconv::cli
