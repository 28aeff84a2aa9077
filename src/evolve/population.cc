#include "evolve/population.h"

#include <algorithm>

#include "base/text.h"

namespace evoconv {

bool Population::insert(Member member) {
  std::optional<Genome> structure = expressed(member.genome);
  auto rival = std::ranges::find(structures_, structure) - structures_.begin();
  if (rival == std::ssize(members_) && is_full()) --rival;
  if (rival < std::ssize(members_)) {
    if (members_[rival].fitness <= member.fitness) return false;
    members_.erase(members_.begin() + rival);
    structures_.erase(structures_.begin() + rival);
  }
  const auto rank = std::ranges::upper_bound(members_, member.fitness, {}, &Member::fitness) - members_.begin();
  members_.insert(members_.begin() + rank, std::move(member));
  structures_.insert(structures_.begin() + rank, std::move(structure));
  return true;
}

std::vector<JobId> Population::ids() const {
  std::vector<JobId> ids;
  for (const Member& member : members_) {
    if (member.fitness != kUnfit) ids.push_back(member.id);
  }
  return ids;
}

void count_child(OperatorCounts& counts, std::string_view origin, std::int64_t OperatorCount::* count) {
  for (const std::string_view name : split_text(origin, "+")) ++(counts[std::string(name)].*count);
}

}  // namespace evoconv
