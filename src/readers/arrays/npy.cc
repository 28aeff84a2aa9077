#include "readers/arrays/npy.h"

#include <algorithm>

#include "base/text.h"

namespace evoconv {
namespace {

constexpr std::uint32_t kLongestHeader = 10000;
constexpr int kLongestText = 4096;

/// The header is a Python dictionary. Returns what follows a key, between `open` and `close`.
std::string_view value_of(std::string_view header, std::string_view key, std::string_view open,
                          std::string_view close) {
  const std::size_t colon = header.find(':', header.find(key));
  std::string_view rest = colon == std::string_view::npos ? "" : trimmed(header.substr(colon + 1));
  if (!open.empty() && rest.find_first_of(open) != 0)
    refuse("is damaged, or holds records: its header has no plain {}", key);
  rest.remove_prefix(open.empty() ? 0 : 1);
  return rest.substr(0, rest.find_first_of(close));
}

ElementType type_named(std::string_view name) {
  if (name == "|O") {
    refuse("holds Python objects, which cannot be read safely; save labels with astype(str), and images as one array");
  }
  const int count = name.size() > 2 ? parse_number<int>(name.substr(2)).value_or(0) : 0;
  const char kind = count > 0 ? name[1] : ' ';
  const ElementType type{kind, count};
  if (type.is_text() ? count > kLongestText : !type.is_number()) {
    refuse("holds values of the type '{}'; save integers, floats or short text", name);
  }
  return {kind, kind == 'U' ? 4 * count : count, name[0] == '>'};
}

Array read_header(ByteStream& stream) {
  std::array<char, kNpyHead + 2> magic{};
  stream.read_exactly(magic, "its header");
  std::uint32_t length = 0;
  stream.read_exactly(as_chars(std::span(&length, 1)).first(magic[kNpyHead] == 1 ? 2 : 4), "its header");
  if (length > kLongestHeader) refuse("has a header over the limit of {} bytes", kLongestHeader);
  std::string header(length, ' ');
  stream.read_exactly(header, "its header");
  Array array{.type = type_named(value_of(header, "descr", "'\"", "'\"")),
              .is_column_major = trimmed(value_of(header, "fortran_order", "", ",}")) == "True"};
  for (const std::string_view text : split_text(value_of(header, "shape", "(", ")"), ", L")) {
    const auto side = parse_number<std::int64_t>(text).value_or(-1);
    if (side < 0) refuse("is damaged: its header gives a side as '{}'", text);
    array.sides.push_back(side);
  }
  if (array.sides.empty()) array.sides = {1};
  return array;
}

}  // namespace

bool is_npy(std::string_view head) { return head.starts_with("\x93NUMPY"); }

Array open_npy(Tree& tree, int file) { return open_array(tree, file, read_header); }

}  // namespace evoconv
