// One GPU's view of one process's memory. All that the GPU touches goes through it.
#pragma once

#include <functional>
#include <map>
#include <shared_mutex>

#include "core/program/snapshot.h"
#include "tools/kfdsim/buffer.h"

namespace tercel::kfdsim {

enum class Use { read, write, execute };

// Thread-safe. An access that the table does not allow is a memory fault, which is told to the owner and
// fails with Errc::kernel_fault. `what` names the thing that was wanted.
class PageTable : Pinned {
 public:
  // Where the GPU keeps the words of its barriers across groups.
  static constexpr uint64_t own_page = PageEntry::client_limit;

  using FaultHandler = std::function<void(const kfd_hsa_memory_exception_data&, std::string_view message)>;

  Status open(FaultHandler on_fault);

  Status check_vacant(uint64_t address, uint64_t size) const;
  Status map(const Ref<Buffer>& buffer);
  void unmap(const Buffer& buffer);
  Ref<Buffer> containing(uint64_t address) const;
  void for_each_buffer(const std::function<void(Buffer&)>& action) const;

  // What kernels use.
  const PageEntry* entries() const { return reinterpret_cast<const PageEntry*>(entries_.get()); }

  // Calls `action`, if there is one, with each run of the range's bytes.
  Status visit(uint64_t address, uint64_t size, Use use, std::string_view what,
               const std::function<void(std::span<std::byte>)>& action = {});

  Status read(uint64_t address, std::span<std::byte> bytes, std::string_view what, Use use = Use::read);
  Status write(uint64_t address, Bytes bytes, std::string_view what);

  template <class T>
  Result<T> read(uint64_t address, std::string_view what, Use use = Use::read) {
    T value{};
    TRY(read(address, std::as_writable_bytes(std::span(&value, 1)), what, use));
    return value;
  }

  // These three are atomic, so they ignore the low bits of an address that is not aligned.
  template <class T>
  Result<T> load(uint64_t address, std::string_view what, Use use = Use::read) {
    T value{};
    TRY(with_word<T>(address, use, what, [&](auto word) { value = word; }));
    return value;
  }
  template <class T>
  Status store(uint64_t address, T value, std::string_view what) {
    return with_word<T>(address, Use::write, what, [&](auto word) { word = value; });
  }
  Status add(uint64_t address, int64_t value, std::string_view what) {
    return with_word<int64_t>(address, Use::write, what, [&](auto word) { word += value; });
  }

  Failure fault(uint64_t address, Use use, std::string_view what);

 private:
  template <class T>
  Status with_word(uint64_t address, Use use, std::string_view what, auto action) {
    return visit(address & -sizeof(T), sizeof(T), use, what, [&](std::span<std::byte> bytes) {
      action(std::atomic_ref(*reinterpret_cast<T*>(bytes.data())));
    });
  }

  void set_entries(const Buffer& buffer, PageEntry entry);

  FaultHandler on_fault_;
  Mapping entries_;
  mutable std::shared_mutex mutex_;
  std::map<uint64_t, Ref<Buffer>> buffers_;  // by their ends
};

}  // namespace tercel::kfdsim
