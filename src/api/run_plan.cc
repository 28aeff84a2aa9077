#include "api/run_plan.h"

#include "data/hash.h"

namespace evoconv {
namespace {

namespace fs = std::filesystem;

std::array<Path*, 3> paths_in(DataPaths& data) { return {&data.data, &data.validation, &data.test}; }

/// Those that are given, or else where they were, or else where they would be if they had moved with the run.
DataPaths find_data(const RunPlan& plan, DataPaths given, const Path& folder) {
  for (std::size_t i = 0; Path * path : paths_in(given)) {
    if (path->empty()) *path = plan.data[i];
    const std::string& relative = plan.relative_data[i++];
    if (fs::exists(*path) || relative.empty() || *path != plan.data[i - 1]) continue;
    if (!fs::exists(folder / relative))
      refuse("the run's data is no longer at {}; say where it is, as DATA or with --data, --validation or --test",
             path->string());
    *path = folder / relative;
  }
  if (given.data.empty() && !given.arrays)
    refuse("{} was run on arrays in memory; give the same ones again", folder.string());
  return given;
}

}  // namespace

void to_json(Json& json, const RunPlan& plan) {
  json = {{"settings", plan.settings},
          {"data", plan.data},
          {"relative_data", plan.relative_data},
          {"data_hash", plan.data_hash},
          {"start", Json::binary(plan.start)},
          {"granted_at", plan.granted_at},
          {"threads", plan.threads},
          {"all_threads", plan.all_threads},
          {"id", plan.id},
          {"version", plan.version},
          {"grants", plan.grants}};
}

void from_json(const Json& json, RunPlan& plan) {
  plan = {json.at("settings"),
          json.at("data"),
          json.at("relative_data"),
          json.at("data_hash"),
          json.at("start").get_binary(),
          json.at("granted_at"),
          json.at("threads"),
          json.at("all_threads"),
          json.at("id"),
          json.at("version"),
          json.at("grants")};
}

std::string hash_of(const Dataset& data) {
  std::vector<std::uint64_t> words{hash_bytes(data.images.pixels)};
  for (const std::string& name : data.classes) words.push_back(hash_bytes(name));
  for (const Split split : kSplits) {
    words.push_back(data[split].size());
    for (const int index : data[split]) words.push_back(index * data.classes.size() + data.images.labels[index]);
  }
  return fmt::format("{:016x}", hash_bytes(words));
}

void record_paths(RunPlan& plan, DataPaths data, const Path& folder) {
  for (std::size_t i = 0; const Path* path : paths_in(data)) {
    const bool is_place = fs::exists(*path) && (path != &data.test || *path != "none");
    plan.data[i] = (is_place ? fs::absolute(*path).lexically_normal() : *path).string();
    plan.relative_data[i++] = is_place ? fs::relative(*path, folder).string() : "";
  }
}

std::pair<Dataset, Task> reload(RunPlan& plan, const DataPaths& given, const Path& folder, const Settings& settings,
                                const Observer& observer) {
  std::optional<Model> start;
  if (!plan.start.empty()) start = decode_model(text_of(plan.start));
  const DataPaths paths = find_data(plan, given, folder);
  Dataset data = load_for_training(paths, settings, start, observer);
  Task task = make_task(data, settings, start, observer);
  if (hash_of(data) != plan.data_hash) {
    refuse(
        "the images, labels or splits of {} have changed since {} was begun; restore them, or start a new search "
        "--from it",
        paths.data.string(), folder.string());
  }
  record_paths(plan, paths, folder);
  return {std::move(data), std::move(task)};
}

std::optional<Shelf> shelf_of(const Path& folder, const Settings& settings) {
  return settings.ordered ? std::nullopt : std::optional(Shelf(folder / "jobs"));
}

Task planned_task(Task task, const Settings& settings, const RunPlan& plan) {
  task.seconds = settings.seconds() - plan.granted_at;
  task.threads = plan.threads;
  task.all_threads = plan.all_threads;
  return task;
}

}  // namespace evoconv
