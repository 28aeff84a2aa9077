#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "base/error.h"
#include "embedded/example.c.in.h"
#include "embedded/fit_image.inc.h"
#include "embedded/float.inc.h"
#include "embedded/int8.inc.h"
#include "embedded/model.c.in.h"
#include "embedded/model.h.in.h"
#include "embedded/runtime.inc.h"
#include "embedded/tables.inc.h"
#include "export/c/program.h"
#include "export/export.h"
#include "export/int8.h"

namespace evoconv {
namespace {

using Fields = std::map<std::string, std::string, std::less<>>;

/// Replaces each @key@. What is put in is not looked at again.
std::string filled(std::string_view text, const Fields& fields) {
  std::string result;
  for (std::size_t open = text.find('@'); open != std::string_view::npos; open = text.find('@')) {
    const std::size_t close = text.find('@', open + 1);
    result.append(text.substr(0, open)).append(fields.at(std::string(text.substr(open + 1, close - open - 1))));
    text.remove_prefix(close + 1);
  }
  return result.append(text);
}

/// Octal escapes, unlike hexadecimal ones, end by themselves, and leave no trigraph or comment mark.
std::string c_string(std::string_view text) {
  std::string literal = "\"";
  for (const unsigned char letter : text) {
    const bool is_plain =
        letter < 128 && (std::isalnum(letter) != 0 ||
                         std::string_view(" _-.,").find(static_cast<char>(letter)) != std::string_view::npos);
    literal += is_plain ? std::string(1, static_cast<char>(letter)) : fmt::format("\\{:03o}", letter);
  }
  return literal + '"';
}

std::string c_float(double value) { return fmt::format("{:.8e}F", static_cast<float>(value)); }
std::string c_whole(double value) { return fmt::format("{:.0f}", value + 0.0); }

/// C has no empty arrays, and compilers warn of reads past a short one, though they never happen.
template <class Values, class Format>
std::string initialisers(const Values& values, Format format) {
  constexpr std::size_t kLine = 100;
  std::string text;
  std::string line = values.empty() ? " 0, 0, 0, 0" : "";
  for (const auto& value : values) {
    const std::string item = " " + format(value) + ",";
    if (line.size() + item.size() > kLine) text += "   " + std::exchange(line, "") + "\n";
    line += item;
  }
  return text + "   " + line + "\n";
}

std::string c_step(const device::Step& step) {
  return fmt::format(
      "{{{}}}", fmt::join(std::initializer_list<int>{step.target, step.constants, step.role, step.height, step.width,
                                                     step.channels, step.terms, step.zero, step.shift, step.has_offsets,
                                                     step.first_channel, step.padding},
                          ", "));
}

std::string c_term(const device::Term& term) {
  return fmt::format(
      "{{{}}}", fmt::join(std::initializer_list<int>{term.source, term.weights, term.factors, term.kind, term.height,
                                                     term.width, term.channels, term.zero, term.shift, term.kernel_y,
                                                     term.kernel_x, term.stride_y, term.stride_x, term.padding_y,
                                                     term.padding_x, term.groups, term.pool_y, term.pool_x},
                          ", "));
}

Fields name_fields(const std::string& stem) {
  const auto is_fit = [](unsigned char letter) {
    return letter >= ' ' && std::string_view("\"\\?*").find(static_cast<char>(letter)) == std::string_view::npos;
  };
  if (!std::ranges::all_of(stem, is_fit)) refuse("C cannot include a file named '{}.h'; choose a plainer name", stem);
  std::string name = stem;
  std::ranges::replace_if(name, [](unsigned char letter) { return letter >= 128 || std::isalnum(letter) == 0; }, '_');
  if (name.empty() || std::isalpha(static_cast<unsigned char>(name[0])) == 0) name.insert(0, "model_");
  std::string capitals = name;
  for (char& letter : capitals) letter = static_cast<char>(std::toupper(letter));
  return {{"file", stem}, {"name", name}, {"NAME", capitals}};
}

Fields self_test_fields(const Model& model, const device::Program& program, bool in_int8) {
  const Graph& graph = model.network.graph;
  Images image{graph.input.image, std::vector<std::uint8_t>(graph.input.image.size()), {0}};
  for (std::uint32_t i = 0; i < image.pixels.size(); ++i) image.pixels[i] = i * 2654435761U >> 24U;
  const std::vector<float> logits = in_int8 ? device::run_in_int8(program, graph, image.pixels)
                                            : Inference(model, false, 1).logits(image, std::array{0});
  const double largest = std::max(std::ranges::max(logits), -std::ranges::min(logits));
  return {{"expected", initialisers(logits, c_float)}, {"tolerance", c_float(in_int8 ? 0 : 1e-3 * (1 + largest))}};
}

}  // namespace

std::map<std::string, std::string> c_files(const Model& model, const std::string& stem, bool in_int8) {
  const device::Program program = device::compile(model, in_int8);
  const Shape& image = model.network.graph.input.image;
  const auto& [crop, range] = model.preprocessing;
  const auto number = in_int8 ? c_whole : c_float;
  std::vector<std::string> names(model.classes.size());
  std::ranges::transform(model.classes, names.begin(), c_string);
  Fields fields{{"precision", in_int8 ? "int8" : "float"},
                {"height", std::to_string(image.height)},
                {"width", std::to_string(image.width)},
                {"channels", std::to_string(image.channels)},
                {"input_bytes", std::to_string(image.size())},
                {"classes", std::to_string(names.size())},
                {"class_names", fmt::format("{}", fmt::join(names, ", \\\n    "))},
                {"range_note", range ? fmt::format(" Bytes 0 and 255 stand for {:g} and {:g} in the training data.",
                                                   range->low, range->high)
                                     : ""},
                {"crop_x", std::to_string(crop ? crop->x : 0)},
                {"crop_y", std::to_string(crop ? crop->y : 0)},
                {"crop_width", crop ? std::to_string(crop->width) : "width"},
                {"crop_height", crop ? std::to_string(crop->height) : "height"},
                {"numbers", in_int8 ? embedded::kInt8Inc : embedded::kFloatInc},
                {"tables", embedded::kTablesInc},
                {"runtime", embedded::kRuntimeInc},
                {"fit_image", embedded::kFitImageInc},
                {"steps", initialisers(program.steps, c_step)},
                {"terms", initialisers(program.terms, c_term)},
                {"weights", initialisers(program.weights, number)},
                {"constants", initialisers(program.constants, number)},
                {"spans", initialisers(program.spans, c_whole)},
                {"step_count", std::to_string(program.steps.size())},
                {"arena", std::to_string(program.arena)}};
  fields.merge(name_fields(stem));
  fields.merge(self_test_fields(model, program, in_int8));
  return {{stem + ".c", filled(embedded::kModelCIn, fields)},
          {stem + ".h", filled(embedded::kModelHIn, fields)},
          {stem + "_example.c", filled(embedded::kExampleCIn, fields)}};
}

}  // namespace evoconv
