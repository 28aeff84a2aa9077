#include "api/judge.h"

#include "api/engines.h"
#include "base/arithmetic.h"
#include "export/int8.h"
#include "network/footprint.h"

namespace evoconv {

Judge::Judge(const Dataset& data, const Settings& settings, const Engine& engine, const std::optional<Model>& start)
    : data_(data),
      settings_(settings),
      engine_(engine),
      trained_on_(sketch_of(data.images, data[Split::train], start ? start->trained_on : Sketch())),
      prefers_int8_(settings.limits.are_of_int8() || (start && start->prefers_int8)) {
  if (!start || start->network.weights.empty() || start->classes != data.classes ||
      !settings.limits.allow(start->network.graph))
    return;
  start_ = {{.id = -1, .model = *start}, cost_of(start->network.graph)};
  start_->candidate.validation = validation_score(*start_);
}

Metric Judge::metric() const {
  if (settings_.metric == Metric::accuracy || settings_.metric == Metric::balanced) return settings_.metric;
  return Task{.class_counts = data_.class_counts(Split::train)}.is_skewed() ? Metric::balanced : Metric::accuracy;
}

const Front::Entry& Judge::choose(const Front& front) const {
  const Front::Entry& best = front.entries().back();
  const Metric by = settings_.metric == Metric::loss ? Metric::loss : metric();
  return !start_ || validation_score(best).fitness(by) <= start_->candidate.validation.fitness(by) ? best : *start_;
}

Model Judge::finished(const Front::Entry& entry) const {
  Model model = entry.candidate.model;
  model.trained_on = trained_on_;
  model.preprocessing = data_.preprocessing;
  model.prefers_int8 = prefers_int8_;
  model.ranges = calibrate(model.network, data_, settings_.thread_count());
  return model;
}

std::vector<float> Judge::logits(const Model& model, Split split) const {
  return model.prefers_int8 ? Inference(model, true, settings_.thread_count()).logits(data_.images, data_[split])
                            : engine_.logits(model.network, data_[split], settings_.thread_count());
}

Score Judge::validation_score(const Front::Entry& entry) const {
  const Score& known = entry.candidate.validation;
  const std::vector<int>& images = data_[Split::validation];
  if (known.count() == count_of(images)) return known;
  return score_on(data_, images, engine_.logits(entry.candidate.model.network, images, settings_.thread_count()));
}

Judge::Verdict Judge::verdict(const Model& model, const SearchState& state) const {
  const Cost cost = cost_of(model.network.graph);
  const Footprint footprint = footprint_of(model.network.graph);
  Verdict verdict{{{"strategy", settings_.strategy},
                   {"classes", data_.classes},
                   {"evaluations", state.evaluations},
                   {"failures", state.failures},
                   {"last_failure", state.last_failure},
                   {"training_flops", state.training_flops},
                   {"device", name_of(device_of(engine_))},
                   {"engine", engine_.device()},
                   {"weights", cost.weights},
                   {"macs", cost.macs},
                   {"ram_bytes", footprint.ram_bytes},
                   {"flash_bytes", footprint.flash_bytes},
                   {"int8_scores", model.prefers_int8},
                   {"int8_accuracy_loss", nullptr},
                   {"stopped_by", state.stopped_by},
                   {"warnings", data_.warnings}},
                  Split::validation,
                  {}};
  const bool has_ended = state.stopped_by != StopReason::running;
  for (const Split split : {Split::validation, Split::test}) {
    const auto field = [&](const char* name) -> Json& {
      return verdict.result[fmt::format("{}_{}", name_of(split), name)];
    };
    field("images") = data_[split].size();
    field("accuracy") = field("balanced_accuracy") = field("baseline") = nullptr;
    if (data_[split].empty() || (split == Split::test && !has_ended)) continue;
    verdict.split = split;
    verdict.logits = logits(model, split);
    const Score score = score_on(data_, data_[split], verdict.logits);
    field("accuracy") = score.accuracy();
    field("balanced_accuracy") = score.balanced_accuracy();
    field("baseline") = score.baseline();
    if (split != Split::validation || !has_ended) continue;
    Model other = model;
    other.prefers_int8 = !model.prefers_int8;
    const Score rival = score_on(data_, data_[split], logits(other, split));
    const auto accuracy_of = metric() == Metric::balanced ? &Score::balanced_accuracy : &Score::accuracy;
    verdict.result["int8_accuracy_loss"] = model.prefers_int8 ? (rival.*accuracy_of)() - (score.*accuracy_of)()
                                                              : (score.*accuracy_of)() - (rival.*accuracy_of)();
  }
  return verdict;
}

}  // namespace evoconv
