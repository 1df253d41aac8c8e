#include "core/services/printf_format.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstdlib>
#include <cstring>

namespace tercel {
namespace {

constexpr int64_t max_width = 65536;

struct Conversion {
  std::string_view flags;
  int width = 0;       // negative to justify on the left
  int precision = -1;  // negative if there is none
  size_t lanes = 1;
  size_t integer_bytes = 4;
  char kind = 0;
};

bool consume(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

std::string_view take_while(std::string_view& text, std::string_view set) {
  std::string_view run = text.substr(0, text.find_first_not_of(set));
  text.remove_prefix(run.size());
  return run;
}

uint64_t unsigned_value(Bytes bytes) {
  uint64_t value = 0;
  std::memcpy(&value, bytes.data(), std::min(bytes.size(), sizeof value));
  return value;
}

int64_t signed_value(Bytes bytes, size_t width) {
  size_t unused = 64 - 8 * std::min(bytes.size(), width);
  return static_cast<int64_t>(unsigned_value(bytes) << unused) >> unused;
}

double real_value(Bytes bytes) {
  uint64_t bits = unsigned_value(bytes);
  if (bytes.size() == 2) return std::bit_cast<_Float16>(static_cast<uint16_t>(bits));
  if (bytes.size() == 4) return std::bit_cast<float>(static_cast<uint32_t>(bits));
  return std::bit_cast<double>(bits);
}

// Digits, where none mean 0, or `*` for the next argument.
std::optional<int> take_number(std::string_view& text, const NextArgument& next) {
  int64_t value = 0;
  if (consume(text, "*")) {
    std::optional<Bytes> argument = next(false);
    if (!argument || argument->empty()) return {};
    value = signed_value(*argument, sizeof(int));
  } else if (std::string_view digits = take_while(text, "0123456789"); !digits.empty()) {
    if (std::from_chars(digits.begin(), digits.end(), value).ec != std::errc()) return {};
  }
  if (std::abs(value) > max_width) return {};
  return static_cast<int>(value);
}

// Takes what follows a `%` from `text`.
std::optional<Conversion> take_conversion(std::string_view& text, const NextArgument& next) {
  Conversion conversion{.flags = take_while(text, "-+ #0")};
  std::optional<int> width = take_number(text, next);
  std::optional<int> precision = consume(text, ".") ? take_number(text, next) : -1;
  std::optional<int> lanes = consume(text, "v") ? take_number(text, next) : 1;
  std::string_view length = take_while(text, "hljztL");
  if (text.empty() || !std::string_view("diouxXfFeEgGaAcspn").contains(text.front())) return {};
  conversion.kind = text.front();
  text.remove_prefix(1);
  if (!width || !precision || !lanes || *lanes < 1 || *lanes > 16) {
    next(conversion.kind == 's');  // so that later conversions get their own arguments
    return {};
  }
  conversion.width = *width;
  conversion.precision = *precision;
  conversion.lanes = *lanes;
  conversion.integer_bytes = length == "hh"                     ? 1
                             : length == "h"                    ? 2
                             : length.empty() || length == "hl" ? 4
                                                                : 8;
  return conversion;
}

// Hands one value to the C library.
void append_value(std::string& out, const Conversion& conversion, std::string_view length, auto value) {
  std::string format = "%";
  format.append(conversion.flags).append("*.*").append(length).push_back(conversion.kind);
  auto print = [&](char* buffer, size_t size) {
    return std::snprintf(buffer, size, format.c_str(), conversion.width, conversion.precision, value);
  };
  size_t start = out.size();
  size_t size = std::max(print(nullptr, 0), 0);
  out.resize(start + size);
  print(out.data() + start, size + 1);
}

void append_scalar(std::string& out, const Conversion& conversion, Bytes bytes) {
  switch (conversion.kind) {
  case 'd':
  case 'i': return append_value(out, conversion, "l", signed_value(bytes, conversion.integer_bytes));
  case 'o':
  case 'u':
  case 'x':
  case 'X':
    return append_value(out, conversion, "l",
                        unsigned_value(bytes.first(std::min(bytes.size(), conversion.integer_bytes))));
  case 'c': return append_value(out, conversion, "", static_cast<int>(bytes.front()));
  case 's': return append_value(out, conversion, "", std::string(text_of(bytes)).c_str());
  case 'p': return append_value(out, conversion, "", reinterpret_cast<void*>(unsigned_value(bytes)));
  case 'n': return;
  default: return append_value(out, conversion, "", real_value(bytes));
  }
}

bool append_conversion(std::string& out, std::string_view& text, const NextArgument& next) {
  std::optional<Conversion> conversion = take_conversion(text, next);
  if (!conversion) return false;
  std::optional<Bytes> argument = next(conversion->kind == 's');
  if (!argument) return false;
  // The lane size comes from the argument, since the compiler widens small vectors. Three lanes fill four.
  size_t lane_bytes = argument->size() / std::bit_ceil(conversion->lanes);
  if (lane_bytes == 0) return false;
  for (size_t lane = 0; lane < conversion->lanes; ++lane) {
    if (lane != 0) out += ',';
    append_scalar(out, *conversion, argument->subspan(lane * lane_bytes, lane_bytes));
  }
  return true;
}

// The metadata escapes only these. LLVM leaves a backslash as it is, so any other stands for itself.
std::string unescape(std::string_view text) {
  static constexpr std::pair<std::string_view, char> escapes[] = {
      {"\\a", '\a'}, {"\\b", '\b'}, {"\\f", '\f'}, {"\\n", '\n'},
      {"\\r", '\r'}, {"\\v", '\v'}, {"\\72", ':'}, {"\\134", '\\'}};
  std::string out;
  while (!text.empty()) {
    const auto* escape =
        std::ranges::find_if(escapes, [&](auto& row) { return text.starts_with(row.first); });
    bool plain = escape == std::end(escapes);
    out += plain ? text.front() : escape->second;
    text.remove_prefix(plain ? 1 : escape->first.size());
  }
  return out;
}

}  // namespace

// An entry is "id:count:size:…:size:text". The count includes arguments that the text does not use, and those
// have no size, so the colons decide.
std::map<uint32_t, PrintfFormat> parse_formats(std::span<const std::string> entries) {
  std::map<uint32_t, PrintfFormat> formats;
  for (std::string_view entry : entries) {
    std::vector<uint32_t> numbers;
    for (;;) {
      uint32_t number = 0;
      auto [end, error] = std::from_chars(entry.begin(), entry.end(), number);
      if (error != std::errc() || end == entry.end() || *end != ':') break;
      numbers.push_back(number);
      entry = {end + 1, entry.end()};
    }
    if (numbers.size() < 2) continue;
    PrintfFormat format{.argument_bytes = {numbers.begin() + 2, numbers.end()}, .text = unescape(entry)};
    for (uint32_t size : format.argument_bytes) format.record_bytes += size;
    formats[numbers[0]] = std::move(format);
  }
  return formats;
}

// An entry is "0:0:hash,text", with the hash in hexadecimal and nothing escaped. OpenCL's ids start at 1.
std::map<uint64_t, std::string_view> parse_hashed_formats(std::span<const std::string> entries) {
  std::map<uint64_t, std::string_view> formats;
  for (std::string_view entry : entries) {
    if (!consume(entry, "0:0:")) continue;
    uint64_t hash = 0;
    auto [end, error] = std::from_chars(entry.begin(), entry.end(), hash, 16);
    entry = {end, entry.end()};
    if (error == std::errc() && consume(entry, ",")) formats[hash] = entry;
  }
  return formats;
}

std::optional<Bytes> take_padded(Bytes& rest, bool is_string) {
  if (rest.empty()) return {};
  size_t size = is_string ? std::ranges::find(rest, std::byte{0}) - rest.begin() + 1 : 1;
  Bytes argument = rest.first(std::min(align_up(size, sizeof(uint64_t)), rest.size()));
  rest = rest.subspan(argument.size());
  return argument;
}

std::string_view take_format(Bytes& rest) {
  std::string_view padded = text_of(take_padded(rest, true).value_or(Bytes()));
  return padded.substr(0, padded.find('\0'));
}

std::string format_printf(std::string_view format, const NextArgument& next) {
  std::string out;
  while (!format.empty()) {
    std::string_view start = format;
    format.remove_prefix(1);
    if (start.front() != '%' || consume(format, "%")) {
      out += start.front();
    } else if (!append_conversion(out, format, next)) {
      out += start.substr(0, start.size() - format.size());
    }
  }
  return out;
}

void write_whole(std::FILE* stream, std::string_view text) {
  std::fwrite(text.data(), 1, text.size(), stream);
  std::fflush(stream);
}

}  // namespace tercel
