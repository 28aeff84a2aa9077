#include "network/model.h"

#include <xxhash.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "base/arithmetic.h"
#include "base/text.h"
#include "network/network_json.h"

namespace evoconv {
namespace {

static_assert(std::endian::native == std::endian::little, "safetensors is little-endian");

constexpr std::size_t kLengthBytes = sizeof(std::uint64_t);
constexpr const char* kMetadata = "__metadata__";
constexpr const char* kFormatKey = "evoconv_format";

/// Class names come from file names, which need not be UTF-8.
std::string dump(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

std::string checksum_of(std::span<const float> values) {
  return fmt::format("{:016x}", XXH3_64bits(values.data(), values.size_bytes()));
}

std::string range_name(Id node) { return fmt::format("range.{}", node); }

std::vector<float> read_tensor(const Json& header, std::string_view data, const std::string& name, const Slot& slot) {
  if (!header.contains(name)) refuse("tensor {} is missing", name);
  const Json& entry = header[name];
  const std::uint64_t begin = entry.at("data_offsets").at(0);
  const std::uint64_t end = entry.at("data_offsets").at(1);
  if (begin > end || end > data.size()) refuse("it is cut short inside tensor {}", name);
  if (entry.at("dtype") != "F32" || entry.at("shape") != Json(slot.shape) || end - begin != slot.size * sizeof(float)) {
    refuse("tensor {} does not fit the graph", name);
  }
  std::vector<float> values(slot.size);
  std::memcpy(values.data(), data.data() + begin, end - begin);
  if (!std::ranges::all_of(values, [](float value) { return std::isfinite(value); })) {
    refuse("tensor {} holds a value that is not a number", name);
  }
  return values;
}

Model read_model(const Json& header, std::string_view data) {
  if (!header.contains(kMetadata) || !header[kMetadata].contains(kFormatKey)) {
    refuse("it is a safetensors file that evoconv did not write");
  }
  const auto field = [&](const char* key) { return header[kMetadata].at(key).get<std::string>(); };
  const int format = parse_number<int>(field(kFormatKey)).value_or(0);
  if (format < 1 || format > kModelFormat) {
    refuse("it has format {} and this program reads up to format {}; upgrade evoconv", field(kFormatKey), kModelFormat);
  }
  Model model;
  Json::parse(field("graph")).get_to(model.network.graph);
  Json::parse(field("classes")).get_to(model.classes);
  Json::parse(field("trained_on")).get_to(model.trained_on);
  if (format >= 2) Json::parse(field("preprocessing")).get_to(model.preprocessing);
  model.prefers_int8 = format >= 2 && field("precision") == "int8";
  model.strategy = field("strategy");
  model.genome = field("genome");
  if (count_of(model.classes) != model.network.graph.classes()) refuse("its class names do not match its outputs");
  const WeightLayout layout(model.network.graph);
  if (layout.size() * sizeof(float) > data.size()) refuse("it is cut short");
  std::vector<float> values(layout.size());
  for (const Slot& slot : layout.slots())
    std::ranges::copy(read_tensor(header, data, slot.key.name(), slot), values.begin() + slot.offset);
  model.network.weights = layout.unflatten(values);
  for (const Node& node : model.network.graph.nodes) {
    const int channels = node.shape.channels;
    const std::string name = range_name(node.id);
    if (header.contains(name))
      model.ranges[node.id] = read_tensor(header, data, name, {{}, {2, channels}, 0, 2 * channels});
  }
  if (header[kMetadata].contains("checksum") && field("checksum") != checksum_of(values)) {
    refuse("its weights are damaged: they do not match its checksum");
  }
  return model;
}

}  // namespace

std::string encode_model(const Model& model) {
  const WeightLayout layout(model.network.graph);
  Json header;
  header[kMetadata] = {{kFormatKey, std::to_string(kModelFormat)},
                       {"graph", dump(model.network.graph)},
                       {"classes", dump(model.classes)},
                       {"trained_on", dump(model.trained_on)},
                       {"preprocessing", dump(model.preprocessing)},
                       {"precision", model.prefers_int8 ? "int8" : "float"},
                       {"checksum", checksum_of(layout.flatten(model.network.weights))},
                       {"strategy", model.strategy},
                       {"genome", model.genome}};
  const auto declare = [&](const std::string& name, const Sides& shape, std::size_t offset, std::size_t size) {
    header[name] = {{"dtype", "F32"},
                    {"shape", shape},
                    {"data_offsets", {offset * sizeof(float), (offset + size) * sizeof(float)}}};
  };
  for (const Slot& slot : layout.slots()) declare(slot.key.name(), slot.shape, slot.offset, slot.size);
  std::vector<float> values = layout.flatten(model.network.weights);
  for (const auto& [node, range] : model.ranges) {
    declare(range_name(node), {2, count_of(range) / 2}, values.size(), range.size());
    values.insert(values.end(), range.begin(), range.end());
  }
  std::string text = dump(header);
  text.resize(round_up(text.size(), kLengthBytes), ' ');
  const std::uint64_t length = text.size();

  std::string bytes(reinterpret_cast<const char*>(&length), kLengthBytes);
  bytes += text;
  bytes.append(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float));
  return bytes;
}

Model decode_model(std::string_view bytes) {
  if (bytes.size() <= kLengthBytes || bytes[kLengthBytes] != '{') refuse("it is not a safetensors file");
  std::uint64_t length = 0;
  std::memcpy(&length, bytes.data(), kLengthBytes);
  bytes.remove_prefix(kLengthBytes);
  if (length > bytes.size()) refuse("it is cut short inside its header");
  try {
    return read_model(Json::parse(bytes.substr(0, length)), bytes.substr(length));
  } catch (const Json::exception& error) {
    refuse("its header is damaged ({})", error.what());
  }
}

void save_model(const Model& model, const Path& file) { replace_file(file, encode_model(model)); }

Model load_model(const Path& file) {
  const std::string bytes = read_file(file);
  try {
    return decode_model(bytes);
  } catch (const InputError& error) {
    refuse("cannot use {} as a model: {}", file.string(), error.what());
  }
}

}  // namespace evoconv
