// All that the search needs of MPI. The plug-in implements it, and includes nothing else of the project.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

namespace evoconv::mpi {

struct Message {
  int rank = 0;  ///< at the other end
  int tag = 0;
  std::vector<std::uint8_t> bytes{};
};

/// One thread uses it. MPI's blocking calls spin, so only the two that all ranks make together block.
class Messenger {
 public:
  /// Ends MPI in good order, unless `give_up` was called.
  virtual ~Messenger() = default;

  [[nodiscard]] virtual int rank() const = 0;
  [[nodiscard]] virtual int size() const = 0;

  /// Every rank's value.
  virtual std::vector<std::uint64_t> gather(std::uint64_t value) = 0;
  /// From rank 0.
  virtual void broadcast(std::span<std::uint8_t> bytes) = 0;

  virtual void send(Message message) = 0;
  /// Moves transfers on. Messages from one rank come in the order in which it sent them.
  virtual std::optional<Message> poll() = 0;
  /// Whether a transfer is under way, and so needs more polls.
  [[nodiscard]] virtual bool is_busy() const = 0;

  /// Then all ranks end when this process does.
  virtual void give_up() = 0;
};

/// Loads the plug-in and starts MPI, which a process can do once.
std::unique_ptr<Messenger> connect();

}  // namespace evoconv::mpi

extern "C" evoconv::mpi::Messenger* evoconv_mpi_messenger_1();
