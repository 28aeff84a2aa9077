#include "api/settings.h"

#include <algorithm>

#include "api/engines.h"
#include "base/arithmetic.h"
#include "base/json.h"
#include "base/parallel.h"
#include "evolve/exact/space.h"
#include "evolve/genome_text.h"
#include "evolve/layered/recipes.h"
#include "evolve/layered/space.h"

namespace evoconv {
namespace {

constexpr double kDefaultSeconds = 300;

/// Whose table of settings a strategy uses.
StrategyName family_of(StrategyName strategy) {
  return strategy == StrategyName::exact_fast ? StrategyName::exact : strategy;
}

Settings with_options(Settings settings, const Options& options) {
  Schema schema = settings.schema();
  if (!options.config.empty()) schema.load(options.config);
  for (const std::string& assignment : options.assignments) schema.assign(assignment);
  settings.exact.strategy = name_of(settings.strategy);
  return settings;
}

std::vector<Schema::Setting> settings_for(const Schema& schema, std::optional<StrategyName> strategy) {
  std::vector<Schema::Setting> settings = schema.settings();
  std::erase_if(settings, [&](const Schema::Setting& setting) {
    const auto owner = from_name<StrategyName>(setting.key.substr(0, setting.key.find('.')));
    return strategy && owner && owner != family_of(*strategy);
  });
  return settings;
}

std::vector<Schema::Setting> listed(Settings& settings, const Options& options) {
  const bool is_chosen =
      std::ranges::any_of(options.assignments, [](auto& text) { return text.starts_with("strategy="); });
  return settings_for(settings.schema(), is_chosen ? std::optional(settings.strategy) : std::nullopt);
}

}  // namespace

Schema Settings::schema() {
  Schema schema;
  schema.add("strategy", strategy, "How networks are proposed");
  schema.add_duration("time", time,
                      "For the whole command, as seconds or \"10m\"; 0 is five minutes unless a count is set");
  schema.add("evaluations", evaluations, kAnyCount, "search: networks to train; 0 is no limit");
  schema.add("epochs", epochs, {0, 1e9}, "train: passes over the data; 0 is no limit");
  schema.add("max_weights", limits.weights, kAnyCount, "Hard limit on trained values; 0 is none");
  schema.add("max_macs", limits.macs, kAnyCount, "Hard limit on multiply-adds for one image; 0 is none");
  schema.add_bytes("max_ram", limits.ram, "Hard limit on the int8 C export's input, arena and stack; 0 is none");
  schema.add_bytes("max_flash", limits.flash, "Hard limit on the int8 C export's weights and code; 0 is none");
  schema.add("precision", precision,
             "Of predict, eval and export; auto is int8 for a model made under max_ram or max_flash");
  schema.add("metric", metric,
             "What picks the model; auto is loss, but for layered accuracy, balanced on skewed classes");
  schema.add("device", device, "Where networks train");
  schema.add("threads", threads, {0, 4096}, "0 is all that affinity and cgroups allow");
  schema.add("workers", workers, "search: who trains; auto is threads, but refuses to start under mpirun");
  schema.add("seed", seed, kAnyCount, "Of all random choices; the splits do not depend on it");
  schema.add("ordered", ordered, "The same result on any number of threads; needs evaluations in place of time");
  schema.add("window", window, {1, 1e6}, "Ordered runs: jobs in flight at once");
  schema.add_duration("job_timeout", job_timeout, "A job that takes longer counts as lost; 0 is never");
  schema.add("split.validation_share", validation.share, {1e-6, 0.9}, "Held out if the data has no validation split");
  schema.add("split.validation_most", validation.most, {},
             "Cap on that, in images; 0 is none. exact has its own share");
  schema.add("split.test_share", test.share, {0, 0.9}, "Held out if the data has no test split");
  schema.add("split.test_most", test.most, {}, "Cap on that, in images; 0 is none");
  data.describe(schema);
  exact.describe(schema);
  layered.describe(schema);
  convneat.describe(schema);
  volunteers.describe(schema);
  return schema;
}

void Settings::check() const {
  if (ordered && (seconds() != kNoClock || job_timeout > 0)) {
    refuse("an ordered run cannot depend on the clock; give --evaluations and no --time or job_timeout");
  }
  if (workers == WorkerKind::boinc) {
    if (volunteers.project.empty()) refuse("workers = \"boinc\" needs a project; use `evoconv boinc generate`");
    if (ordered) refuse("volunteers' results cannot be repeated; drop --ordered");
    if (time <= 0 && evaluations <= 0) refuse("a search on volunteers needs --time or --evaluations");
    if (job_timeout > 0) refuse("for volunteers, set boinc.deadline and not job_timeout");
    if (volunteers.deadline < 1) refuse("boinc.deadline must be a second or more");
  }
  (void)data.parsed_size();
  (void)data.parsed_crop();
  check_device(device);
}

std::string Settings::toml() { return to_toml(settings_for(schema(), strategy)); }

double Settings::seconds() const {
  if (time > 0) return time;
  if (evaluations > 0 || epochs > 0) return kNoClock;
  return kDefaultSeconds;
}

int Settings::thread_count() const {
  if (process_threads > 0) return process_threads;
  return threads > 0 ? threads : available_threads();
}

Holdout Settings::validation_holdout() const {
  return family_of(strategy) == StrategyName::exact ? Holdout{exact.validation_share, 0} : validation;
}

const Recipe& Settings::recipe() const {
  if (strategy == StrategyName::convneat) return convneat.recipe;
  return strategy == StrategyName::layered ? layered.recipe : exact.recipe;
}

std::unique_ptr<Strategy> Settings::make_search(Task task) const {
  if (epochs > 0) refuse("setting 'epochs' is for train; in a search, set {}.epochs", name_of(family_of(strategy)));
  if (strategy == StrategyName::convneat) return convneat_search(convneat, std::move(task));
  if (strategy == StrategyName::layered) return layered_search(layered, std::move(task));
  return exact_search(exact, std::move(task));
}

std::unique_ptr<Strategy> Settings::make_training(Task task) const {
  if (strategy == StrategyName::convneat) return convneat_training(convneat, std::move(task), epochs);
  if (strategy == StrategyName::layered) return layered_training(layered, std::move(task), epochs);
  return exact_training(exact, std::move(task), epochs);
}

Graph Settings::lower(const Model& model) const {
  const Task task{.input = model.network.graph.input, .classes = model.classes, .start = model};
  if (strategy == StrategyName::convneat) {
    return convneat::lower(convneat::parse_genome(model.genome, task.input.image), task.input, count_of(task.classes));
  }
  const Genome genome = parse_genome(model.genome);
  const auto graph = strategy == StrategyName::layered
                         ? LayeredSpace(task.input, activation_for(layered, task)).lower(genome)
                         : ExactSpace(exact, task).lower(genome);
  if (!graph) refuse("the genome is damaged");
  return *graph;
}

Settings resolve(const Options& options, StrategyName strategy) {
  Settings defaults;
  defaults.strategy = strategy;
  if (with_options(defaults, options).strategy == StrategyName::exact_fast) defaults.exact = fast_exact_settings();
  Settings settings = with_options(defaults, options);
  settings.check();
  return settings;
}

Settings resolve_stored(std::string_view toml, const Options& options) {
  Settings stored;
  stored.schema().load_text(toml, "the run's settings");
  stored.threads = std::min(stored.threads, available_threads());
  stored.device = Device::automatic;
  if (stored.workers != WorkerKind::boinc) stored.workers = WorkerKind::automatic;
  return with_options(stored, options);
}

Settings resolve(const Options& options, const Model& model) {
  const auto strategy = from_name<StrategyName>(model.strategy);
  if (!strategy)
    refuse("the model comes from the strategy '{}', which this version lacks; upgrade evoconv", model.strategy);
  Settings settings = resolve(options, *strategy);
  if (family_of(settings.strategy) != family_of(*strategy)) {
    refuse("the model comes from the strategy {}, and {} cannot continue it", model.strategy,
           name_of(settings.strategy));
  }
  return settings;
}

std::string settings_toml(const Options& options) {
  Settings settings = resolve(options);
  return to_toml(listed(settings, options));
}

nlohmann::json settings_json(const Options& options) {
  Settings settings = resolve(options);
  nlohmann::json json;
  for (const Schema::Setting& setting : listed(settings, options)) {
    std::visit([&](const auto& value) { json[setting.key] = {{"value", value}, {"help", setting.help}}; },
               setting.get());
  }
  return json;
}

std::string version() { return EVOCONV_VERSION; }

}  // namespace evoconv
