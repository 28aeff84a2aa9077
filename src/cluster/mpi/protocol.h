// What rank 0 and the other ranks say to each other, and how they wait for it.
#pragma once

#include <algorithm>
#include <chrono>
#include <thread>

#include "base/bytes.h"
#include "cluster/mpi/messenger.h"
#include "data/dataset.h"
#include "network/network_bytes.h"

namespace evoconv::mpi {

enum class Tag : std::uint8_t {
  setup,   ///< the settings; then the data is broadcast
  ready,   ///< a rank's slots
  job,     ///< to a rank
  stop,    ///< a job's id
  result,  ///< to rank 0
  close,   ///< from rank 0, and then back as a rank's last word
};

inline void send(Messenger& messenger, int rank, Tag tag, Bytes bytes = {}) {
  messenger.send({rank, static_cast<int>(tag), std::move(bytes)});
}

inline Tag tag_of(const Message& message) { return static_cast<Tag>(message.tag); }

/// The time to sleep between polls. It grows while nothing happens, to where polling costs next to nothing.
class Pause {
 public:
  double next(const Messenger& messenger) {
    seconds_ = std::min(1.5 * seconds_, messenger.is_busy() ? kInTransfer : kLongest);
    return seconds_;
  }
  void reset() { seconds_ = kShortest; }

 private:
  static constexpr double kShortest = 30e-6;
  static constexpr double kInTransfer = 200e-6;
  static constexpr double kLongest = 2e-3;
  double seconds_ = kShortest;
};

inline Message await(Messenger& messenger) {
  for (Pause pause;; std::this_thread::sleep_for(std::chrono::duration<double>(pause.next(messenger)))) {
    if (std::optional<Message> message = messenger.poll()) return std::move(*message);
  }
}

/// All that training reads of a data set, but the pixels.
void outline(auto&& archive, MaybeConst<Dataset> auto& data) {
  archive(data.images.shape, data.images.labels, data.classes, data[Split::train], data[Split::validation]);
}

}  // namespace evoconv::mpi
