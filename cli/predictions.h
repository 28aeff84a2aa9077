#pragma once

#include "evoconv/evoconv.h"

namespace evoconv::cli {

/// Prints predictions as they come: CSV, or one JSON list.
class PredictionPrinter {
 public:
  PredictionPrinter(bool as_json, bool with_probabilities)
      : as_json_(as_json), with_probabilities_(with_probabilities) {}
  PredictionPrinter(const PredictionPrinter&) = delete;
  PredictionPrinter& operator=(const PredictionPrinter&) = delete;
  /// Closes the list, so that what came before an error is still valid.
  ~PredictionPrinter();

  void print(const Predictions& predictions);

 private:
  bool as_json_;
  bool with_probabilities_;
  bool has_begun_ = false;
};

}  // namespace evoconv::cli
