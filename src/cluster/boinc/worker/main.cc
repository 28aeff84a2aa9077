// The application that volunteers run: it trains one job, and checkpoints inside it.
#include <boinc_api.h>

#include <algorithm>
#include <cmath>
#include <cstdio>

#include "base/arithmetic.h"
#include "base/files.h"
#include "cluster/boinc/work_files.h"
#include "engine/cpu/cpu.h"
#include "engine/host_engine.h"

namespace evoconv::boinc {
namespace {

/// In the slot's folder. It is what remains of the job, as a job.
constexpr const char* kCheckpoint = "checkpoint";
/// Between chances to checkpoint. Setting a slice up costs a hundredth of this or less.
constexpr double kSliceSeconds = 0.5;

Path resolved(const char* logical_name) {
  std::string physical_name;
  if (boinc_resolve_filename_s(logical_name, physical_name) != 0) fail("cannot resolve the file {}", logical_name);
  return physical_name;
}

Job rest_of(const Job& whole) {
  if (!std::filesystem::exists(kCheckpoint)) return whole;
  try {
    Job rest = read_job_file(bytes_of(read_file(kCheckpoint)));
    if (rest.id != whole.id || rest.seed != whole.seed) refuse("it is another job's");
    fmt::print(stderr, "Going on from image {} of {}.\n", rest.begin, whole.end);
    return rest;
  } catch (const InputError& error) {
    fmt::print(stderr, "Starting again, since the checkpoint is of no use: {}.\n", error.what());
    return whole;
  }
}

/// Slices add up to the whole exactly, so where they end makes no difference.
Weights train(const Job& whole, const Dataset& data) {
  const HostEngine engine(data, cpu::backend());
  Job job = rest_of(whole);
  job.scoring = {};
  job.is_slice = true;
  job.threads = 1;  // the client suspends the main thread alone
  for (std::int64_t batches = 1; job.begin < whole.end;) {
    job.end = std::min(whole.end, job.begin + batches * job.recipe.batch);
    Result result = engine.run(job);
    if (!result.failure.empty()) fail("the network {}", result.failure);
    const double growth = std::min(kSliceSeconds / std::max(result.training_seconds, 1e-6), 8.0);
    batches = std::max<std::int64_t>(1, std::llround(growth * static_cast<double>(batches)));
    job.begin = result.end;
    job.network.weights = std::move(result.weights);
    job.state = std::move(result.state);
    boinc_fraction_done(
        std::min(1.0, static_cast<double>(job.begin - whole.begin) / static_cast<double>(whole.end - whole.begin)));
    if (boinc_time_to_checkpoint() != 0) {
      replace_file(kCheckpoint, text_of(job_file(job)));
      boinc_checkpoint_completed();
    }
  }
  return std::move(job.network.weights);
}

void work() {
  const std::string sent = read_file(resolved("job"));
  const Dataset data = read_images_file(bytes_of(read_file(resolved("images"))));
  const Weights trained = train(read_job_file(bytes_of(sent)), data);
  write_file(resolved("result"), {text_of(result_file(bytes_of(sent), trained.values()))});
}

}  // namespace
}  // namespace evoconv::boinc

int main() {
  // By default the library itself obeys the client's suspend, resume, quit and abort, outside of checkpoints.
  if (const int error = boinc_init(); error != 0) return error;
  try {
    evoconv::boinc::work();
  } catch (const std::exception& error) {
    (void)std::fprintf(stderr, "evoconv_worker: %s\n", error.what());
    return boinc_finish(1);
  }
  return boinc_finish(0);
}
