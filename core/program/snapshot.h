// A kernel as a GPU finds it in memory, with no file around it. Program::load() takes one for the cpu device,
// and its kernel then reaches memory only through a page table.
#pragma once

#include <string>

#include "core/formats/kernel_descriptor.h"

namespace tercel {

// Addresses count from an origin that each launch gives, so the same code is the same snapshot anywhere.
struct Snapshot {
  static constexpr std::string_view magic = "tercel-snapshot";

  struct Pointer {
    uint64_t place, target;
    bool in_got;

    void serialize(auto& archive) { archive(place, target, in_got); }
  };

  // The container is the magic, followed by the serialized snapshot.
  static bool is_in(Bytes container) { return text_of(container).starts_with(magic); }

  std::string name;
  Blob descriptor;
  uint64_t entry = 0, code_address = 0;
  Blob code;

  // Calls through pointers need these, which a loaded code object's dynamic tables give.
  std::vector<uint64_t> entries;  // of all kernels
  std::vector<Pointer> pointers;

  void serialize(auto& archive) { archive(name, descriptor, entry, code_address, code, entries, pointers); }
};

// One for each page of 4 KiB. The host's address is the GPU's, plus `fault_bias`, plus the word for the
// access. So a word of 0 leads into the operating system's half, and the host's fault tells the GPU's
// address.
struct PageEntry {
  static constexpr unsigned page_shift = 12;
  static constexpr uint64_t client_limit = uint64_t{1} << 47, fault_bias = -client_limit;
  // One page past a client's addresses is the GPU's own. All higher addresses count as the next.
  static constexpr uint64_t last_address = client_limit + (1 << page_shift);

  uint64_t read, write;
};

// What DispatchPacket::kernarg points to when a snapshot's kernel is launched.
struct SnapshotLaunch {
  const PageEntry* pages;
  uint64_t origin, packet, kernarg;  // the GPU's addresses
};

}  // namespace tercel
