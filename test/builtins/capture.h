#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <sstream>
#include <string>
#include <vector>

// What `action` writes to a stream's descriptor. Text still in the stream's buffer does not count.
template <class Action>
std::string capture(std::FILE* stream, Action action) {
  struct Redirection {
    ~Redirection() {
      dup2(saved, target);
      close(saved);
      close(file);
    }
    int target, saved = dup(target), file = memfd_create("output", 0);
  };
  std::fflush(stream);
  const Redirection redirection{fileno(stream)};
  dup2(redirection.file, redirection.target);
  action();
  std::string text(lseek(redirection.file, 0, SEEK_END), 0);
  text.resize(pread(redirection.file, text.data(), text.size(), 0));
  return text;
}

inline std::vector<std::string> sorted_lines(const std::string& text) {
  std::vector<std::string> lines;
  std::istringstream in(text);
  for (std::string line; std::getline(in, line);) lines.push_back(line);
  std::sort(lines.begin(), lines.end());
  return lines;
}
