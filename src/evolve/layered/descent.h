#pragma once

#include "evolve/layered/layered.h"
#include "evolve/layered/space.h"

namespace evoconv {

/// Lets a search start above the size limits and evolve down to them, since what is left of a wide network is better
/// than the same shape trained from scratch. It moves the breeder's limits and the space's envelope.
class Descent {
 public:
  enum class Stage : std::uint8_t { none, planned, ancestor, descendants };

  /// Times are the seconds left in the run.
  struct State {
    Stage stage = Stage::none;
    Envelope ancestor{};
    Envelope goal{};
    double allowance = 1;  ///< in times the limits
    double seconds = 0;    ///< the budget that the times below divide
    double ancestor_ends = 0;
    double search_ends = 0;
    double generation_began = 0;
    double generation_seconds = 0;
  };

  /// All must outlive this object.
  Descent(const LayeredSettings& settings, const Task& task, LayeredSpace& space, Breeder& breeder)
      : settings_(settings), task_(task), space_(space), breeder_(breeder) {}

  /// False if the limits do not bind, or the time is better spent within them. It drops the seeds that there is no time
  /// to compare. `speed` is in effort a second, and `images_per_second` is the first seed's.
  bool plan(std::vector<Member>& seeds, double seconds_left, double speed, double images_per_second);

  [[nodiscard]] bool is_due(const Budget& budget) const;
  /// The seed made wide, and without weights. If that shape cannot grow past the limits, the descent is cancelled.
  std::optional<Member> ancestor_of(const Member& seed);
  /// The search goes on within the limits.
  void cancel();
  /// Before each generation that descends from the ancestor.
  void lower_the_limits(const Member& parent, const Budget& budget);
  /// Puts the task's limits back, and narrows a winner that has not come down to them.
  void end(Genome& winner);

  /// A factor on Muon's rate. At its full rate, the ancestor's descendants would forget what it learnt.
  [[nodiscard]] double rate() const { return state_.stage == Stage::descendants ? settings_.refining_rate : 1; }
  [[nodiscard]] const State& state() const { return state_; }
  void restore(const State& state);

 private:
  void allow(double times);

  const LayeredSettings& settings_;
  const Task& task_;
  LayeredSpace& space_;
  Breeder& breeder_;
  State state_;
};

constexpr auto names_of(Descent::Stage /*tag*/) { return std::array{"none", "planned", "ancestor", "descendants"}; }

}  // namespace evoconv
