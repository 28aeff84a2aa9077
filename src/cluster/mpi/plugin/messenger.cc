#include "cluster/mpi/messenger.h"

#include <mpi.h>

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <list>
#include <stdexcept>

namespace evoconv::mpi {
namespace {

/// MPI's errors end the job, as they do by default, so no call's result needs a look.
class MpiMessenger final : public Messenger {
 public:
  MpiMessenger() {
    int was_started = 0;
    MPI_Initialized(&was_started);
    if (was_started != 0) throw std::runtime_error("MPI starts once in a process; run each search in its own");
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &size_);
  }
  MpiMessenger(const MpiMessenger&) = delete;
  MpiMessenger& operator=(const MpiMessenger&) = delete;

  ~MpiMessenger() override {
    if (has_given_up_) return;
    for (Transfer& transfer : sending_) MPI_Wait(&transfer.request, MPI_STATUS_IGNORE);
    MPI_Finalize();
  }

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return size_; }

  std::vector<std::uint64_t> gather(std::uint64_t value) override {
    std::vector<std::uint64_t> values(size_);
    MPI_Allgather(&value, 1, MPI_UINT64_T, values.data(), 1, MPI_UINT64_T, MPI_COMM_WORLD);
    return values;
  }

  void broadcast(std::span<std::uint8_t> bytes) override {
    constexpr std::size_t kPiece = 1 << 30;  // counts are ints
    for (std::size_t at = 0; at < bytes.size(); at += kPiece)
      MPI_Bcast(&bytes[at], static_cast<int>(std::min(kPiece, bytes.size() - at)), MPI_BYTE, 0, MPI_COMM_WORLD);
  }

  void send(Message message) override {
    if (message.bytes.size() > INT_MAX) throw std::runtime_error("a network over 2 GiB cannot be sent with MPI");
    auto& [held, request] = sending_.emplace_back(Transfer{std::move(message)});
    MPI_Isend(held.bytes.data(), static_cast<int>(held.bytes.size()), MPI_BYTE, held.rank, held.tag, MPI_COMM_WORLD,
              &request);
  }

  std::optional<Message> poll() override {
    sending_.remove_if(is_done);
    while (begin_receiving()) {
    }
    if (receiving_.empty() || !is_done(receiving_.front())) return std::nullopt;
    Message message = std::move(receiving_.front().message);
    receiving_.pop_front();
    return message;
  }

  [[nodiscard]] bool is_busy() const override { return !sending_.empty() || !receiving_.empty(); }

  /// Not at once, so that the cause is printed first.
  void give_up() override {
    has_given_up_ = true;
    (void)std::atexit([] { MPI_Abort(MPI_COMM_WORLD, 1); });
  }

 private:
  struct Transfer {
    Message message;
    MPI_Request request = MPI_REQUEST_NULL;
  };

  static bool is_done(Transfer& transfer) {
    int done = 0;
    MPI_Test(&transfer.request, &done, MPI_STATUS_IGNORE);
    return done != 0;
  }

  bool begin_receiving() {
    int found = 0;
    MPI_Message match{};
    MPI_Status status{};
    MPI_Improbe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &found, &match, &status);
    if (found == 0) return false;
    int size = 0;
    MPI_Get_count(&status, MPI_BYTE, &size);
    auto& [message, request] =
        receiving_.emplace_back(Transfer{{status.MPI_SOURCE, status.MPI_TAG, std::vector<std::uint8_t>(size)}});
    MPI_Imrecv(message.bytes.data(), size, MPI_BYTE, &match, &request);
    return true;
  }

  int rank_ = 0;
  int size_ = 1;
  bool has_given_up_ = false;
  std::list<Transfer> sending_;
  std::list<Transfer> receiving_;
};

}  // namespace
}  // namespace evoconv::mpi

extern "C" evoconv::mpi::Messenger* evoconv_mpi_messenger_1() { return new evoconv::mpi::MpiMessenger; }
