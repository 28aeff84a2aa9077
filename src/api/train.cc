#include "api/crew.h"
#include "api/engines.h"
#include "api/supervisor.h"
#include "base/stopwatch.h"
#include "search/thread_workers.h"

namespace evoconv {

Json train(const TrainRequest& request, const Observer& observer) {
  const Stopwatch clock;
  std::optional<Model> start;
  Model& given = start.emplace(load_model(model_file(request.model)));
  Settings settings = resolve(request.options, given);
  settings.evaluations = 0;  // a search's settings file may be reused here
  check_launch(settings);
  check_new_file(request.out);
  if (request.from_scratch) {
    given.network.weights = {};
    given.trained_on.clear();
  }
  Dataset data = load_for_training(request.data, settings, start, observer);
  Task task = make_task(data, settings, start, observer);
  const auto engine = make_engine(data, settings, observer, request.trainer);
  ThreadWorkers workers(*engine, engine->slots(settings.thread_count()));
  const auto strategy = settings.make_training(std::move(task));
  const Judge judge(data, settings, *engine, start);
  Ledger ledger(*strategy);
  Front front;
  const auto save = [&](const SearchState& /*state*/) { save_model(judge.finished(judge.choose(front)), request.out); };
  const SearchState state = Supervisor(data, settings, observer, [&] {
                              return clock.seconds();
                            }).run(ledger, front, *engine, workers, {}, save);

  const Front::Entry& best = judge.choose(front);
  if (judge.is_start(best)) observer.note("Nothing beat the starting model on validation, so it is kept.");
  const Model model = judge.finished(best);
  save_model(model, request.out);
  Json result = judge.verdict(model, state).result;
  result.update(strategy->summary());
  result.update({{"model", request.out.string()}, {"seconds", clock.seconds()}});
  return result;
}

}  // namespace evoconv
