// The files that go to a volunteer, and the one that comes back.
#pragma once

#include "base/bytes.h"
#include "data/dataset.h"
#include "engine/job.h"

namespace evoconv::boinc {

/// Larger results are refused unread. The output template has the same limit.
inline constexpr std::uintmax_t kMostResultBytes = 256 << 20;

std::uint64_t checksum(ByteView bytes);
/// The checksum that each of these files ends with.
std::uint64_t seal_of(ByteView file);

/// The training images and their labels, and nothing else: no other split, and no names.
Bytes images_file(const Dataset& data);
/// Both readers throw InputError unless the file is whole and of this version.
Dataset read_images_file(ByteView file);

Bytes job_file(const Job& job);
Job read_job_file(ByteView file);

/// Only the trained values. A volunteer has no say on anything else.
Bytes result_file(ByteView job_file, std::span<const float> trained);

/// The job that was sent, with the result's values as its weights.
/// Throws InputError unless the result is an answer to that job that training could have given.
Job read_result_file(ByteView job_file, ByteView file);

}  // namespace evoconv::boinc
