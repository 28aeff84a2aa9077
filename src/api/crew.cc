#include "api/crew.h"

#include "api/engines.h"
#include "cluster/mpi/follower.h"
#include "cluster/mpi/launch.h"
#include "cluster/mpi/leader.h"
#include "search/thread_workers.h"

namespace evoconv {

void check_launch(const Settings& settings) {
  if (settings.workers == WorkerKind::threads || !mpi::is_one_of_several()) return;
  refuse(
      "this is one of several processes that mpirun or srun started; add --workers mpi to make them one search, or "
      "--set workers=threads if each is to work alone");
}

Crew::Crew(const Options& options) {
  const Settings settings = resolve_stored("", options);
  if (settings.workers != WorkerKind::mpi) {
    check_launch(settings);
    return;
  }
  device_ = settings.device;
  messenger_ = mpi::connect();
  if (messenger_->size() == 1 && mpi::is_one_of_several()) {
    refuse(
        "the launcher started several processes, but MPI sees each alone; use the launcher of the MPI that evoconv "
        "was built with, or srun --mpi=pmix");
  }
  const int share = mpi::share_of_threads(*messenger_, version());
  threads_ = settings.threads > 0 ? settings.threads : share;
}

Crew::~Crew() {
  if (messenger_ && !is_follower()) mpi::dismiss(*messenger_);
}

nlohmann::json Crew::follow(const Observer& observer, const CustomTrainer& trainer) {
  mpi::follow(*messenger_, [&](const std::string& toml, const Dataset& data) {
    Settings settings = resolve_stored(toml, {});
    settings.device = device_;
    settings.process_threads = threads_;
    std::unique_ptr<Engine> engine = make_engine(data, settings, observer, trainer);
    const int slots = engine->slots(threads_);
    return mpi::Equipment{std::move(engine), slots};
  });
  return nullptr;
}

void Crew::adopt(Settings& settings, const CustomTrainer& trainer) const {
  settings.process_threads = threads_;
  if (settings.workers != WorkerKind::boinc) return;
  if (trainer) refuse("volunteers cannot run a custom trainer; use threads or MPI");
  const boinc::Project project(settings.volunteers.project);
  project.check_is_set_up();
  settings.volunteers.project = project.root().lexically_normal().string();
}

std::unique_ptr<Workers> Crew::hire(Settings settings, const Dataset& data, const Engine& engine, std::uint64_t search,
                                    const Observer& observer) {
  const int slots = engine.slots(settings.thread_count());
  if (messenger_) {
    auto ranks = mpi::lead(*messenger_, settings.toml(), data, engine, slots);
    observer.note(fmt::format("{} rank(s) train {} network(s) at once.", messenger_->size(), ranks->threads()));
    return ranks;
  }
  if (settings.workers != WorkerKind::boinc) return std::make_unique<ThreadWorkers>(engine, slots);
  const boinc::Project project(settings.volunteers.project);
  observer.note(fmt::format("Volunteers train the candidates, as the workunits {}*.", boinc::WorkName::prefix(search)));
  return boinc::volunteers(settings.volunteers, project, search,
                           boinc::project_scheduler(project, search, data, settings.volunteers.deadline),
                           {engine, slots, observer.note});
}

}  // namespace evoconv
