#include "readers/files/for_each_file.h"

#include <algorithm>
#include <mutex>
#include <numeric>
#include <thread>

#include "base/arithmetic.h"
#include "base/parallel.h"

namespace evoconv {

std::vector<std::string> for_each_file(Tree& tree, std::span<const int> files, int threads,
                                       const std::function<void(int, std::string_view)>& use,
                                       const std::function<void(int)>& progress) {
  std::vector<int> order(files.size());
  std::iota(order.begin(), order.end(), 0);
  if (tree.is_sequential()) std::ranges::sort(order, {}, [&](int place) { return files[place]; });
  std::vector<std::string> problems(files.size());
  std::mutex mutex;
  int next = 0;
  const std::thread::id caller = std::this_thread::get_id();
  const auto step = [&] {
    std::unique_lock lock(mutex);
    if (next >= count_of(order)) return false;
    const int done = next++;
    try {
      if (!tree.is_sequential()) lock.unlock();
      const std::string bytes = tree.read(files[order[done]]);
      if (lock.owns_lock()) lock.unlock();
      use(order[done], bytes);
    } catch (const InputError& error) {
      problems[order[done]] = error.what();
    } catch (const std::bad_alloc&) {
      problems[order[done]] = "decoding it needs more memory than there is";
    }
    if (std::this_thread::get_id() == caller) progress(done + 1);
    return true;
  };
  ThreadPool(threads).spread(threads, [&](int /*thread*/) {
    try {
      while (step()) {
      }
    } catch (...) {
      const std::scoped_lock lock(mutex);
      next = count_of(order);
      throw;
    }
  });
  return problems;
}

}  // namespace evoconv
