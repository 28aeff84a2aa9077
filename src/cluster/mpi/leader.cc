#include "cluster/mpi/leader.h"

#include <deque>
#include <map>
#include <numeric>

#include "cluster/mpi/protocol.h"
#include "engine/job_json.h"
#include "search/thread_workers.h"

namespace evoconv::mpi {
namespace {

class Ranks final : public Workers {
 public:
  Ranks(Messenger& messenger, const Engine& engine, std::vector<int> slots)
      : messenger_(messenger), own_(engine, slots[0]), slots_(slots), free_(std::move(slots)) {}

  [[nodiscard]] int threads() const override { return all_slots_; }
  [[nodiscard]] int threads_of_a_job() const override { return std::ranges::max(slots_); }

  void submit(Job job) override {
    waiting_.push_back(std::move(job));
    dispatch();
  }

  std::optional<Result> wait(double seconds) override {
    using Clock = std::chrono::steady_clock;
    const auto end = Clock::now() + std::chrono::duration<double>(seconds);
    pass_on_stops();
    do {
      const std::optional<Message> message = messenger_.poll();
      std::optional<Result> result = message ? decode_result(message->bytes) : own_.wait(pause_.next(messenger_));
      if (!result) continue;
      const Running& ended = running_.at(result->id);
      free_[ended.rank] += ended.threads;
      running_.erase(result->id);
      dispatch();
      return result;
    } while (Clock::now() < end);
    return std::nullopt;
  }

 private:
  struct Running {
    int rank = 0;
    int threads = 1;
    std::stop_token stop{};  ///< until the rank has been told
  };

  void dispatch() {
    while (!waiting_.empty()) {
      const auto roomiest = std::ranges::max_element(free_);
      if (*roomiest <= 0) return;
      const int rank = static_cast<int>(roomiest - free_.begin());
      Job job = std::move(waiting_.front());
      waiting_.pop_front();
      job.threads = std::min(job.threads, slots_[rank]);
      *roomiest -= job.threads;
      running_[job.id] = {rank, job.threads, rank == 0 ? std::stop_token() : job.stop};
      rank == 0 ? own_.submit(std::move(job)) : send(messenger_, rank, Tag::job, encode_job(job));
      pause_.reset();
    }
  }

  void pass_on_stops() {
    for (auto& [id, job] : running_) {
      if (!job.stop.stop_requested()) continue;
      send(messenger_, job.rank, Tag::stop, to_bytes(id));
      job.stop = {};
    }
  }

  Messenger& messenger_;
  ThreadWorkers own_;
  std::vector<int> slots_;  ///< by rank
  std::vector<int> free_;
  int all_slots_ = std::reduce(slots_.begin(), slots_.end());
  std::deque<Job> waiting_;
  std::map<JobId, Running> running_;
  Pause pause_;
};

}  // namespace

std::unique_ptr<Workers> lead(Messenger& messenger, const std::string& settings, const Dataset& data,
                              const Engine& engine, int slots) {
  Bytes heading;
  outline([&](const auto&... parts) { heading = to_bytes(parts...); }, data);
  for (int rank = 1; rank < messenger.size(); ++rank)
    send(messenger, rank, Tag::setup, to_bytes(settings, heading.size()));
  messenger.broadcast(heading);
  // MPI takes one kind of pointer for both ends, and does not write to the root's.
  messenger.broadcast({const_cast<std::uint8_t*>(data.images.pixels.data()), data.images.pixels.size()});

  std::vector<int> all_slots(messenger.size(), slots);
  for (int heard = 1; heard < messenger.size(); ++heard) {
    const Message ready = await(messenger);
    from_bytes(ready.bytes, all_slots.at(ready.rank));
  }
  return std::make_unique<Ranks>(messenger, engine, std::move(all_slots));
}

void dismiss(Messenger& messenger) {
  for (int rank = 1; rank < messenger.size(); ++rank) send(messenger, rank, Tag::close);
  for (int left = messenger.size() - 1; left > 0;) left -= tag_of(await(messenger)) == Tag::close ? 1 : 0;
}

}  // namespace evoconv::mpi
