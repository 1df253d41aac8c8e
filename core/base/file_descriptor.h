// File descriptors, and files in memory that processes share.
#pragma once

#include <unistd.h>

#include "core/base/error.h"
#include "core/base/types.h"

namespace tercel {

// Names a process's open file to the same user's other processes, for as long as it stays open.
struct FileName {
  int32_t process = 0, descriptor = 0;
  uint64_t inode = 0;

  bool is_own() const { return process == getpid(); }
  auto operator<=>(const FileName&) const = default;
};

// Owns an open file.
class Descriptor {
 public:
  // A file of zeros that takes memory only where it is touched.
  static Result<Descriptor> create(size_t size);
  static Result<Descriptor> open(const FileName& name);
  static Result<Descriptor> duplicate(int number);

  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(other.release()) {}
  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }

  int number() const { return number_; }
  int release() { return std::exchange(number_, -1); }

  FileName name() const;
  size_t size() const;

  // Whether it came from create(), in any process.
  bool is_shared_memory() const;

  // Maps a part of the file, shared. A `place` that is not null replaces what is there.
  Result<std::byte*> map(std::byte* place, size_t size, size_t offset, int protection) const;

  Status write(Bytes bytes, size_t offset) const;
  Result<Blob> read_all() const;

 private:
  int number_;
};

}  // namespace tercel
