#include "cluster/boinc/work_files.h"

#include <xxhash.h>

#include <algorithm>
#include <cmath>

#include "engine/job_json.h"

namespace evoconv::boinc {
namespace {

/// It changes with the meaning of any of the three files, so that a worker of another version fails rather than errs.
constexpr std::uint32_t kWorkFormat = 1;

Bytes sealed(Bytes bytes) {
  const Bytes seal = to_bytes(kWorkFormat, checksum(bytes));
  bytes.insert(bytes.end(), seal.begin(), seal.end());
  return bytes;
}

ByteView unsealed(ByteView file) {
  std::uint32_t format = 0;
  std::uint64_t sum = 0;
  const ByteView content = file.first(file.size() - std::min(file.size(), sizeof format + sizeof sum));
  from_bytes(file.subspan(content.size()), format, sum);
  if (sum != checksum(content)) refuse("it is damaged");
  if (format != kWorkFormat) refuse("it has format {}, and this program reads format {}", format, kWorkFormat);
  return content;
}

}  // namespace

std::uint64_t checksum(ByteView bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

std::uint64_t seal_of(ByteView file) {
  std::uint64_t sum = 0;
  from_bytes(file.last(std::min(file.size(), sizeof sum)), sum);
  return sum;
}

Bytes images_file(const Dataset& data) {
  Images images{data.images.shape};
  images.pixels.reserve(data[Split::train].size() * images.shape.size());
  for (const int index : data[Split::train]) {
    const ByteView image = data.images.image(index);
    images.pixels.insert(images.pixels.end(), image.begin(), image.end());
    images.labels.push_back(data.images.labels[index]);
  }
  return sealed(to_bytes(images.shape, data.classes.size(), images.labels, images.pixels));
}

Dataset read_images_file(ByteView file) {
  Dataset data;
  std::size_t classes = 0;
  from_bytes(unsealed(file), data.images.shape, classes, data.images.labels, data.images.pixels);
  data.classes.resize(classes);
  data[Split::train] = data.all_images();
  return data;
}

Bytes job_file(const Job& job) { return sealed(encode_job(job)); }

Job read_job_file(ByteView file) { return decode_job(unsealed(file)); }

Bytes result_file(ByteView job_file, std::span<const float> trained) {
  return sealed(to_bytes(seal_of(job_file), std::vector(trained.begin(), trained.end())));
}

Job read_result_file(ByteView job_file, ByteView file) {
  std::uint64_t answered = 0;
  std::vector<float> values;
  from_bytes(unsealed(file), answered, values);
  if (answered != seal_of(job_file)) refuse("it answers another job");
  if (!std::ranges::all_of(values, [](float value) { return std::isfinite(value); }))
    refuse("it has a weight that is not a finite number");

  Job job = read_job_file(job_file);
  Weights& weights = job.network.weights;
  if (values.size() != weights.values().size())
    refuse("it has too {} weights", values.size() < weights.values().size() ? "few" : "many");
  if (std::ranges::equal(values, weights.values())) refuse("it has the weights that were sent");
  std::ranges::copy(values, weights.values().begin());
  for (const Weights::Entry& entry : weights.entries()) {
    if (entry.key.kind == WeightKind::norm_variance && std::ranges::min(weights[entry].values) < 0)
      refuse("it has a negative variance");
  }
  return job;
}

}  // namespace evoconv::boinc
