#include "cluster/boinc/volunteers.h"

#include <algorithm>
#include <chrono>
#include <set>

#include "base/arithmetic.h"
#include "base/error.h"
#include "cluster/boinc/post.h"
#include "cluster/boinc/work_files.h"
#include "network/cost.h"
#include "search/thread_workers.h"

namespace evoconv::boinc {
namespace {

/// An upper estimate: each map and its gradient a few times over, and the weights with the optimiser's state.
double training_bytes(const Job& job, std::size_t file_size) {
  double values = 0;
  for (const Node& node : job.network.graph.nodes) values += static_cast<double>(node.shape.size()) * job.recipe.batch;
  return 6 * (sizeof(float) * values + 4 * static_cast<double>(file_size));
}

/// Nothing for the empty file of a lost job, or for one that the disk has damaged.
std::optional<Job> read_arrival(std::string_view file) {
  try {
    return file.empty() ? std::nullopt : std::optional(read_job_file(bytes_of(file)));
  } catch (const InputError&) {
    return std::nullopt;
  }
}

/// An empty slice only scores.
Result score_arrival(const Post::Arrival& arrival, const Engine& engine) {
  std::optional<Job> job = read_arrival(arrival.file);
  if (!job) return {.id = arrival.id};
  job->begin = job->end;
  job->threads = 1;
  return engine.run(std::move(*job));
}

double now() { return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count(); }

class Volunteers final : public Workers {
 public:
  Volunteers(VolunteerSettings settings, const Project& project, std::uint64_t search,
             std::unique_ptr<Scheduler> scheduler, const Server& server)
      : settings_(std::move(settings)),
        post_(project, search),
        scheduler_(std::move(scheduler)),
        note_(server.note),
        own_(server.engine, server.slots),
        room_(settings_.queue - scheduler_->unsent()) {}

  /// A server that is behind with the results makes no more work, which would only go stale.
  [[nodiscard]] int threads() const override {
    const int room = post_.backlog() > settings_.queue ? 0 : room_;
    return std::max(own_.threads(),
                    std::min(post_.awaited() + count_of(scoring_) + urgent_ + room, settings_.most_jobs));
  }
  [[nodiscard]] int threads_of_a_job() const override { return own_.threads(); }

  void submit(Job job) override {
    Bytes file = job_file(job);
    const double bytes = training_bytes(job, file.size());
    std::optional<std::string> name = post_.send(job.id, std::move(file));
    if (!name) return queued_.push_back(job.id);
    const double flops =
        static_cast<double>(job.end - job.begin) * static_cast<double>(training_flops(job.network.graph));
    batch_.names.push_back(std::move(*name));
    batch_.flops += flops;
    batch_.most_flops = std::max(batch_.most_flops, flops);
    batch_.most_bytes = std::max(batch_.most_bytes, bytes);
    batch_jobs_.push_back(job.id);
    --room_;
    if (count_of(batch_jobs_) >= kLargestBatch) enqueue_batch();
  }

  bool reclaim(JobId id) override {
    queued_.push_back(id);
    return post_.reclaim(id);
  }

  void submit_urgent(Job job) override {
    ++urgent_;
    own_.submit(std::move(job));
  }

  std::optional<Result> wait(double seconds) override {
    if (now() >= next_count_ || (seconds > 0 && scoring_.empty())) enqueue_batch();
    if (now() >= next_count_) count_the_queue();
    for (; !deadlines_.empty() && deadlines_.front().first < now(); deadlines_.pop_front())
      give_up(deadlines_.front().second);
    score_arrivals();
    std::optional<Result> result = own_.wait(lost_.empty() || !scoring_.empty() ? seconds : 0);
    if (!result) return std::nullopt;
    if (scoring_.erase(result->id) == 0) {
      --urgent_;
      return result;
    }
    // Weights that cannot be scored may be forged, so they count against no budget and no network.
    if (result->validation) {
      lost_in_a_row_ = 0;
      return result;
    }
    lose(result->id);
    return std::nullopt;
  }

  std::vector<JobId> take_lost() override { return std::exchange(lost_, {}); }

  void abandon(bool may_resume) override {
    if (may_resume) enqueue_batch();
    batch_ = {};
    batch_jobs_.clear();
    std::ranges::copy(post_.forget_all(may_resume), std::back_inserter(lost_));
  }

 private:
  /// BOINC reports a job that no volunteer finished, after three tries. This is for when it does not.
  static constexpr double kDeadlinesToGiveUp = 4;
  static constexpr int kLargestBatch = 200;

  void lose(JobId id) {
    constexpr int kWorthANote = 100;
    lost_.push_back(id);
    if (++lost_in_a_row_ == kWorthANote)
      note_(fmt::format("The last {} jobs were lost; see the tasks' output in the project.", kWorthANote));
  }

  void give_up(JobId id) {
    if (post_.forget(id)) lose(id);
  }

  /// A server that is down for a while must not end a search of weeks, but one that never worked is set up wrongly.
  void enqueue_batch() {
    if (batch_jobs_.empty() || is_down_) return;
    post_.flush();
    try {
      scheduler_->enqueue(batch_);
      has_enqueued_ = true;
      for (const JobId id : batch_jobs_) post_.confirm(id);
      queued_.insert(queued_.end(), batch_jobs_.begin(), batch_jobs_.end());
    } catch (const Error& error) {
      if (!has_enqueued_) throw;
      rest_after(error);
      // The server may have taken some of the names, and then refuses them for ever.
      if (!std::exchange(is_second_try_, true)) return;
      for (const JobId id : batch_jobs_) give_up(id);
    }
    is_second_try_ = false;
    batch_ = {};
    batch_jobs_.clear();
  }

  /// Time in the queue does not count, and the scheduler hands jobs out in about the order that they came.
  void start_deadlines(int unsent) {
    for (; count_of(queued_) > unsent; queued_.pop_front())
      deadlines_.emplace_back(now() + kDeadlinesToGiveUp * settings_.deadline, queued_.front());
    if (count_of(deadlines_) > 2 * post_.awaited())
      std::erase_if(deadlines_, [this](const auto& entry) { return !post_.awaits(entry.second); });
  }

  void count_the_queue() {
    constexpr double kShortestRest = 0.2;
    constexpr double kRestForEachSecond = 30;
    const double begun = now();
    try {
      const int unsent = scheduler_->unsent();
      room_ = std::max(0, settings_.queue - unsent - count_of(batch_jobs_));
      start_deadlines(unsent);
      next_count_ = begun + std::max(kShortestRest, kRestForEachSecond * (now() - begun));
      is_down_ = false;
    } catch (const Error& error) {
      rest_after(error);
    }
  }

  void rest_after(const Error& error) {
    constexpr double kRest = 10;
    if (!std::exchange(is_down_, true)) note_(fmt::format("Waiting for the server, since {}", error.what()));
    room_ = 0;
    next_count_ = now() + kRest;
  }

  /// Most wait on the disk, however far behind the scoring falls.
  void score_arrivals() {
    while (count_of(scoring_) < 4 * own_.threads()) {
      std::optional<Post::Arrival> arrival = post_.receive();
      if (!arrival) return;
      scoring_.insert(arrival->id);
      own_.submit_task(std::bind_front(score_arrival, std::move(*arrival)));
    }
  }

  VolunteerSettings settings_;
  Post post_;
  std::unique_ptr<Scheduler> scheduler_;
  std::function<void(const std::string&)> note_;
  ThreadWorkers own_;
  int room_;  ///< in the scheduler's queue
  int urgent_ = 0;
  std::set<JobId> scoring_;
  Workunits batch_;
  std::vector<JobId> batch_jobs_;
  std::deque<JobId> queued_;  ///< not known to be fetched, oldest first
  std::deque<std::pair<double, JobId>> deadlines_;
  std::vector<JobId> lost_;
  int lost_in_a_row_ = 0;
  double next_count_ = 0;
  bool has_enqueued_ = false;
  bool is_down_ = false;
  bool is_second_try_ = false;
};

}  // namespace

void VolunteerSettings::describe(Schema& schema) {
  schema.add("boinc.project", project, "The folder of the BOINC project whose volunteers train");
  schema.add("boinc.queue", queue, {1, 1e6}, "Jobs that are kept ready for volunteers to fetch");
  schema.add("boinc.most_jobs", most_jobs, {1, 1e7}, "Jobs that are out at once");
  schema.add_duration("boinc.deadline", deadline, "That a volunteer has for a job");
}

std::unique_ptr<Workers> volunteers(const VolunteerSettings& settings, const Project& project, std::uint64_t search,
                                    std::unique_ptr<Scheduler> scheduler, const Server& server) {
  return std::make_unique<Volunteers>(settings, project, search, std::move(scheduler), server);
}

}  // namespace evoconv::boinc
