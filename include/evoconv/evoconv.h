// The commands of evoconv. Each returns the fields that docs/commands.md lists, and throws InputError or Error.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <nlohmann/json.hpp>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "evoconv/data.h"
#include "evoconv/error.h"
#include "evoconv/trainer.h"

namespace evoconv {

/// Changes to the default settings: first the file's, then each "key=value".
struct Options {
  std::filesystem::path config{};
  std::vector<std::string> assignments{};
};

struct Progress {
  double seconds = 0;
  std::optional<double> time_limit{};
  std::int64_t evaluations = 0;
  std::optional<double> validation_accuracy{};  ///< of the best model so far
  std::int64_t weights = 0;
  std::optional<std::int64_t> evaluation_limit{};
};

/// Called on the caller's thread.
struct Observer {
  std::function<void(const std::string&)> note = [](const std::string& /*text*/) {};
  std::function<void(const Progress&)> progress = [](const Progress& /*progress*/) {};
  /// Of a step that is counted and not timed, such as "Loading". The total is 0 while it is unknown.
  std::function<void(std::string_view step, std::int64_t done, std::int64_t total)> counted = [](auto...) {};
  /// Once true, the work ends soon and its best model is kept.
  std::function<bool()> interrupted = [] { return false; };
};

struct SearchRequest {
  DataPaths data{};
  std::filesystem::path out{};   ///< a new folder; empty picks runs/<data name>-<n>
  std::filesystem::path from{};  ///< a model or run to start from
  Options options{};
  bool resume = false;  ///< continue `out`, or the data's latest run, if it exists
  CustomTrainer trainer{};
};

struct ResumeRequest {
  std::filesystem::path run{};
  DataPaths data{};   ///< only what has moved, and any arrays
  Options options{};  ///< a time or a count here is what the run gets from now on
  CustomTrainer trainer{};
};

struct ReportRequest {
  std::vector<std::filesystem::path> runs{};
  std::filesystem::path out{};              ///< .html, or for one run also .csv, .dot, .svg or .json
  std::optional<std::int64_t> candidate{};  ///< to draw in place of the best
};

struct TrainRequest {
  std::filesystem::path model{};
  DataPaths data{};
  std::filesystem::path out{};
  bool from_scratch = false;
  Options options{};
  CustomTrainer trainer{};
};

struct EvalRequest {
  std::filesystem::path model{};
  std::filesystem::path data{};
  std::string split{};  ///< train, validation, test or all; empty picks images that the model was not trained on
  Options options{};
  bool population = false;  ///< score each member of a run's last population; `data` may then be empty
};

/// Some images' answers. The spans last until the callback returns.
struct Predictions {
  std::span<const std::string> classes;
  std::span<const std::string> paths;
  std::span<const float> probabilities;  ///< a row of classes for each path
};

struct BenchRequest {
  std::filesystem::path network{};  ///< a shape file, a model or a run
  int batch = 64;
  int copies = 0;  ///< trained at once; 0 is enough to use every thread
  double seconds = 3;
  Options options{};
};

nlohmann::json search(const SearchRequest& request, const Observer& observer = {});
nlohmann::json resume(const ResumeRequest& request, const Observer& observer = {});
nlohmann::json report(const ReportRequest& request);
nlohmann::json train(const TrainRequest& request, const Observer& observer = {});
nlohmann::json evaluate(const EvalRequest& request, const Observer& observer = {});
nlohmann::json benchmark(const BenchRequest& request);

/// Of data, a model or a run. The field "kind" says which.
nlohmann::json inspect(const std::filesystem::path& path, const Options& options = {}, const Observer& observer = {});
/// A model's network without its weights, as `benchmark` reads it.
nlohmann::json network_shape(const std::filesystem::path& model);

/// Every setting with its meaning, or only those that apply to the strategy if one is assigned.
std::string settings_toml(const Options& options = {});
nlohmann::json settings_json(const Options& options = {});

std::string version();

}  // namespace evoconv
