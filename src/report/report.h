#pragma once

#include "data/dataset.h"
#include "network/model.h"
#include "search/history.h"

namespace evoconv {

/// All that is known of a run. One from before stores existed has only the first four.
struct RunView {
  std::string name{};
  Json result{};  ///< the fields of `search`
  Model model{};
  std::string settings{};  ///< TOML
  Json about{};            ///< "version" and "hardware"
  Json showcase{};         ///< from `showcase_of`
  std::vector<Record> history{};
};

/// What the report shows of the model on some images, so that it can be written again without the data.
Json showcase_of(const Dataset& data, Split split, std::span<const float> logits);

/// One HTML file that needs no network and no script.
std::string run_page(const RunView& run);

/// The plots of the papers, and the winner's ancestry.
std::string evolution_sections(const RunView& run);

/// "runs", "groups" of runs whose settings differ only in the seed, and "warnings".
Json compare_runs(std::span<const RunView> runs);
std::string comparison_page(std::span<const RunView> runs, const Json& comparison);

}  // namespace evoconv
