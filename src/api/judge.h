#pragma once

#include "api/prepare.h"
#include "data/sketch.h"
#include "search/front.h"

namespace evoconv {

/// Turns a search's candidates into finished models and their scores.
class Judge {
 public:
  /// All must outlive the judge.
  Judge(const Dataset& data, const Settings& settings, const Engine& engine, const std::optional<Model>& start);

  /// The front's best, or the starting model if nothing has beaten it.
  [[nodiscard]] const Front::Entry& choose(const Front& front) const;
  [[nodiscard]] bool is_start(const Front::Entry& entry) const { return start_ && &entry == &*start_; }

  /// With all that a model file records: its preprocessing, its int8 ranges and what it was trained on.
  [[nodiscard]] Model finished(const Front::Entry& entry) const;

  /// Those of the int8 export if a limit on RAM or flash makes that the product.
  [[nodiscard]] std::vector<float> logits(const Model& model, Split split) const;

  /// On the whole split, even if the search used a part.
  [[nodiscard]] Score validation_score(const Front::Entry& entry) const;

  struct Verdict {
    Json result;  ///< the fields that `search` and `train` share
    Split split;
    std::vector<float> logits;  ///< on that split
  };

  /// Looks at the test images only once the search has stopped.
  [[nodiscard]] Verdict verdict(const Model& model, const SearchState& state) const;

 private:
  [[nodiscard]] Metric metric() const;

  const Dataset& data_;
  const Settings& settings_;
  const Engine& engine_;
  Sketch trained_on_;
  bool prefers_int8_;
  std::optional<Front::Entry> start_;  ///< if it would do as the result
};

}  // namespace evoconv
