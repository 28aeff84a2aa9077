#include "cluster/mpi/follower.h"

#include <map>

#include "cluster/mpi/protocol.h"
#include "engine/job_json.h"
#include "search/thread_workers.h"

namespace evoconv::mpi {
namespace {

Dataset receive_data(Messenger& messenger, std::size_t heading_size) {
  Bytes heading(heading_size);
  messenger.broadcast(heading);
  Dataset data;
  outline(ByteReader(heading), data);
  data.images.pixels.resize(data.images.count() * data.images.shape.size());
  messenger.broadcast(data.images.pixels);
  return data;
}

/// The means to stop each running job. None must run on when the rank leaves.
struct Stops {
  Stops() = default;
  Stops(const Stops&) = delete;
  Stops& operator=(const Stops&) = delete;
  ~Stops() {
    for (auto& [id, stop] : by_job) stop.request_stop();
  }

  std::map<JobId, std::stop_source> by_job;
};

void serve(Messenger& messenger, const Equipment& equipment) {
  ThreadWorkers workers(*equipment.engine, equipment.slots);
  Stops stops;
  send(messenger, 0, Tag::ready, to_bytes(equipment.slots));
  for (Pause pause;;) {
    if (const std::optional<Message> message = messenger.poll()) {
      if (tag_of(*message) == Tag::close) return;
      if (tag_of(*message) == Tag::job) {
        Job job = decode_job(message->bytes);
        job.stop = stops.by_job[job.id].get_token();
        workers.submit(std::move(job));
      } else {
        JobId id = 0;
        from_bytes(message->bytes, id);
        if (stops.by_job.contains(id)) stops.by_job[id].request_stop();
      }
    } else if (const std::optional<Result> result = workers.wait(pause.next(messenger))) {
      stops.by_job.erase(result->id);
      send(messenger, 0, Tag::result, encode_result(*result));
      pause.reset();
    }
  }
}

}  // namespace

void follow(Messenger& messenger, const std::function<Equipment(const std::string& settings, const Dataset&)>& equip) {
  try {
    if (const Message first = await(messenger); tag_of(first) == Tag::setup) {
      std::string settings;
      std::size_t heading_size = 0;
      from_bytes(first.bytes, settings, heading_size);
      const Dataset data = receive_data(messenger, heading_size);
      serve(messenger, equip(settings, data));
    }
  } catch (...) {
    messenger.give_up();
    throw;
  }
  send(messenger, 0, Tag::close);
}

}  // namespace evoconv::mpi
