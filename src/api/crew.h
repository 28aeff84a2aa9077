#pragma once

#include "api/settings.h"
#include "cluster/mpi/messenger.h"
#include "engine/engine.h"
#include "search/workers.h"

namespace evoconv {

/// Throws InputError if this process is one of several that a launcher started, and the settings do not say how to
/// work.
void check_launch(const Settings& settings);

/// The processes that a command was started as, and the workers that its search gets.
class Crew {
 public:
  /// Starts MPI if the options ask for it.
  explicit Crew(const Options& options);
  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;
  /// On rank 0, lets the other ranks go.
  ~Crew();

  [[nodiscard]] bool is_follower() const { return messenger_ && messenger_->rank() > 0; }
  /// Trains for rank 0 until its search is over, and returns null: the result is rank 0's.
  nlohmann::json follow(const Observer& observer, const CustomTrainer& trainer);

  /// Gives the settings this process's threads. Throws InputError if their workers cannot be had.
  void adopt(Settings& settings, const CustomTrainer& trainer) const;

  /// `search` is the run's id. The crew, the data and the engine must outlive the workers.
  std::unique_ptr<Workers> hire(Settings settings, const Dataset& data, const Engine& engine, std::uint64_t search,
                                const Observer& observer);

 private:
  Device device_ = Device::automatic;
  std::unique_ptr<mpi::Messenger> messenger_;
  int threads_ = 0;
};

}  // namespace evoconv
