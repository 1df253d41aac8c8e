#include "core/base/words.h"

namespace tercel {

std::string_view without_byte_order_mark(std::string_view text) {
  constexpr std::string_view mark = "\xEF\xBB\xBF";
  return text.substr(text.starts_with(mark) ? mark.size() : 0);
}

Result<std::vector<std::string>> split_options(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n\v\f", escaped_in_quotes = "\"\\$`";
  std::vector<std::string> words(1);
  char quote = 0;
  for (std::string_view rest = without_byte_order_mark(text); !rest.empty(); rest.remove_prefix(1)) {
    char c = rest[0];
    bool escapes = c == '\\' && quote != '\'' && rest.size() > 1;
    if (escapes && (rest[1] == '\n' || rest.substr(1, 2) == "\r\n")) {
      rest.remove_prefix(rest.find('\n'));
    } else if (escapes && (!quote || escaped_in_quotes.contains(rest[1]))) {
      rest.remove_prefix(1);
      words.back() += rest[0];
    } else if (quote ? c == quote : c == '"' || c == '\'') {
      quote = quote ? '\0' : c;
    } else if (quote || !blanks.contains(c)) {
      words.back() += c;
    } else {
      words.emplace_back();
    }
  }
  if (quote) return fail(Errc::invalid_argument, "the options have a {} that is never closed", quote);
  std::erase(words, "");
  return words;
}

}  // namespace tercel
