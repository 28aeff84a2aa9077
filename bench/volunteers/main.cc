// An EXACT search, with its store, against a simulated crowd of volunteers; and what scoring their results would cost.
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <cmath>
#include <ctime>
#include <fstream>

#include "cluster/boinc/volunteers.h"
#include "crowd.h"
#include "engine/cpu/cpu.h"
#include "engine/host_engine.h"
#include "evolve/exact/exact.h"
#include "evolve/exact/space.h"
#include "evolve/genome_text.h"
#include "network/shape_file.h"
#include "search/journal.h"

namespace evoconv::boinc {
namespace {

constexpr int kTrainingImages = 50'000;
constexpr int kValidationImages = 10'000;

struct Arguments {
  Path shape;
  Path folder;
  int volunteers = 13'000;
  double turnaround = 20;
  double seconds = 120;
  double dormant = ExactSettings().breeding.dormant_ratio;
};

/// The shape as a genome, with `dormant` unexpressed edges for each of its own.
Model starting_model(const Graph& shape, const Task& task, double dormant) {
  Genome genome;
  Innovations innovations;
  const auto count = static_cast<double>(shape.nodes.size());
  for (const Node& node : shape.nodes) {
    const double depth = node.role == Role::hidden ? static_cast<double>(genome.nodes.size() + 1) / (count + 1) : 0;
    genome.add_node(innovations, node.role, node.role == Role::output ? 1 : depth, node.shape);
  }
  for (const Edge& edge : shape.edges) genome.add_edge(innovations, edge.from, edge.to, {});
  Random random(0);
  const double most = std::min((1 + dormant) * static_cast<double>(shape.edges.size()), count * count / 4);
  while (static_cast<double>(genome.edges.size()) < most) {
    const NodeGene& from = random.pick(genome.nodes);
    const NodeGene& to = random.pick(genome.nodes);
    if (from.depth < to.depth && !innovations.edges.contains({from.innovation, to.innovation}))
      genome.add_edge(innovations, from.innovation, to.innovation, {});
  }
  const ExactSpace space({}, task);
  const Weights weights = initialise(space.lower(genome).value_or(Graph()), random);
  for (std::size_t i = shape.edges.size(); i < genome.edges.size(); ++i) genome.edges[i].enabled = false;
  return {{shape, weights}, task.classes, "exact", genome_text(genome)};
}

/// Scores at no cost: by chance, better as time goes on so that the population keeps changing, and worse for straying
/// from the first size.
class Lottery final : public Engine {
 public:
  explicit Lottery(const Graph& shape) : edges_(static_cast<double>(shape.edges.size())) {}

  [[nodiscard]] Result run(Job job) const override {
    const double stray = std::abs(std::log(static_cast<double>(job.network.graph.edges.size()) / edges_));
    const double loss = 1000 - 1e-3 * static_cast<double>(job.id) + 3 * Random(job.seed).normal() + 30 * stray;
    return {.id = job.id,
            .weights = std::move(job.network.weights),
            .end = job.end,
            .validation = Score{loss, {kValidationImages}, {kValidationImages / 2}}};
  }
  [[nodiscard]] std::vector<float> logits(const Network& /*network*/, std::span<const int> /*images*/,
                                          int /*threads*/) const override {
    fail("the simulation has no images");
  }
  [[nodiscard]] std::string device() const override { return "nothing"; }

 private:
  double edges_;
};

double thread_seconds() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

double resident_megabytes() {
  double size = 0;
  double resident = 0;
  std::ifstream("/proc/self/statm") >> size >> resident;
  return resident * getpagesize() / 1e6;
}

/// Prints a line for each twelfth of the time.
class Meter final : public Listener {
 public:
  Meter(double seconds, const Crowd::Tally& tally) : period_(seconds / 12), tally_(tally) {
    fmt::print("seconds  at work  results/s  master ms each  inserted  edges  weights  memory MB\n");
  }

  void on_outcome(const Outcome& outcome, const SearchState& /*state*/) override {
    if (!outcome.candidate) return;
    inserted_ += std::ranges::count(outcome.candidate->population, outcome.id);
    if (outcome.id % 100 == 0) graph_ = outcome.candidate->model.network.graph;
  }

  void on_tick(const SearchState& state) override {
    if (state.seconds < begun_ + period_) return;
    const auto results = static_cast<double>(state.evaluations - evaluations_);
    fmt::print("{:7.0f} {:8} {:10.0f} {:15.2f} {:8.0f}% {:6} {:8} {:10.0f}\n", state.seconds, tally_.at_work.load(),
               results / (state.seconds - begun_), 1e3 * (thread_seconds() - worked_) / std::max(results, 1.0),
               100 * static_cast<double>(std::exchange(inserted_, 0)) / std::max(results, 1.0), graph_.edges.size(),
               cost_of(graph_).weights, resident_megabytes());
    (void)std::fflush(stdout);
    begun_ = state.seconds;
    worked_ = thread_seconds();
    evaluations_ = state.evaluations;
  }

 private:
  double period_;
  const Crowd::Tally& tally_;
  double begun_ = 0;
  double worked_ = thread_seconds();
  std::int64_t evaluations_ = 0;
  std::int64_t inserted_ = 0;
  Graph graph_;
};

void simulate(const Arguments& arguments, const Graph& shape) {
  const int classes = shape.classes();
  Task task{.input = shape.input,
            .classes = std::vector<std::string>(classes),
            .class_counts = std::vector<int>(classes, kTrainingImages / classes),
            .validation_images = kValidationImages};
  task.start = starting_model(shape, task, arguments.dormant);
  ExactSettings settings;
  settings.breeding.dormant_ratio = arguments.dormant;
  const auto strategy = exact_search(settings, task);

  const Path& folder = arguments.folder;
  std::filesystem::create_directory(folder / "download");
  replace_file(folder / "config.xml",
               "<download_dir>download</download_dir><download_url></download_url>"
               "<uldl_dir_fanout>1024</uldl_dir_fanout>");
  Store::create(folder / "store.sqlite", {});
  Store store(folder / "store.sqlite");
  Ledger ledger(*strategy, Shelf(folder / "jobs"));
  Front front;
  Journal journal(store, ledger, front);

  Crowd::Tally tally;
  const Project project(folder);
  const Lottery lottery(shape);
  const auto workers =
      volunteers({.queue = arguments.volunteers / 20 + 10, .deadline = 0.75 * arguments.turnaround}, project, 1,
                 std::make_unique<Crowd>(project, arguments.volunteers, arguments.turnaround, tally), {lottery});
  Meter meter(arguments.seconds, tally);
  const SearchOptions options{.clock = [begun = now()] { return now() - begun; }, .seconds = arguments.seconds};
  const SearchState state = run_search(ledger, *workers, options, std::array<Listener*, 3>{&front, &journal, &meter});
  journal.close(state);

  fmt::print("\n{} jobs fetched: {} came back in time, {} late, {} twice, {} never and {} forged.\n",
             tally.fetched.load(), tally.honest.load(), tally.late.load(), tally.repeated.load(), tally.vanished.load(),
             tally.forged.load());
  fmt::print("The search took {} results; the validator passed {} forgeries.\n", state.evaluations,
             tally.forged_and_passed.load());
  if (tally.forged == 0 || state.evaluations == 0) fail("the simulation was too short to show anything");
  if (tally.forged_and_passed > 0 || state.evaluations > tally.honest) fail("a forged or repeated result was counted");
  if (std::ssize(store.history()) != state.results) fail("the history is not whole");
}

/// On one core, with the real engine and images of noise.
void time_scoring(const Graph& shape) {
  Random random(0);
  Dataset data;
  data.images.shape = shape.input.image;
  data.classes.resize(shape.classes());
  data.images.labels.resize(kValidationImages);
  data.images.pixels.resize(kValidationImages * shape.input.image.size());
  for (std::uint8_t& pixel : data.images.pixels) pixel = random.below(256);
  data[Split::train] = data[Split::validation] = data.all_images();
  const HostEngine engine(data, cpu::backend());
  Job job{.network = {shape, initialise(shape, random)}, .end = kValidationImages};
  const double epoch = engine.run(job).training_seconds * kTrainingImages / kValidationImages;
  job.begin = job.end;
  job.scoring.images = kValidationImages;
  const double begun = now();
  if (!engine.run(job).validation) fail("the network cannot be scored");
  const double scoring = now() - begun;
  fmt::print("Scoring {} images takes {:.0f} ms, and training on {} takes {:.2f} s.\n", kValidationImages,
             1e3 * scoring, kTrainingImages, epoch);
  fmt::print("So a core of the server keeps up with {:.0f} such cores for each epoch of a job.\n", epoch / scoring);
}

}  // namespace
}  // namespace evoconv::boinc

int main(int argc, char** argv) try {
  evoconv::boinc::Arguments arguments;
  CLI::App app("Simulates a search on volunteers.");
  app.add_option("SHAPE", arguments.shape, "One of EXACT's networks, from which the search starts")->required();
  app.add_option("FOLDER", arguments.folder, "In which a scratch folder is made")->required();
  app.add_option("--volunteers", arguments.volunteers)->capture_default_str();
  app.add_option("--turnaround", arguments.turnaround, "Seconds that the median volunteer takes")
      ->capture_default_str();
  app.add_option("--seconds", arguments.seconds)->capture_default_str();
  app.add_option("--dormant", arguments.dormant, "Unexpressed edges for each expressed one")->capture_default_str();
  CLI11_PARSE(app, argc, argv);

  const evoconv::Graph shape = evoconv::parse_shape(evoconv::read_file(arguments.shape));
  arguments.folder /= fmt::format("evoconv-volunteers-{}", getpid());
  std::filesystem::create_directories(arguments.folder);
  evoconv::boinc::simulate(arguments, shape);
  std::filesystem::remove_all(arguments.folder);
  evoconv::boinc::time_scoring(shape);
  return 0;
} catch (const std::exception& error) {
  (void)std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
