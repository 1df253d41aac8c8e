#include "tools/kfdsim/page_table.h"

#include <algorithm>

#include "core/base/fault_guard.h"
#include "tools/kfdsim/report.h"

namespace tercel::kfdsim {
namespace {

bool allows(const Buffer& buffer, Use use) {
  return use == Use::read || buffer.flags & (use == Use::write ? writable : executable);
}

}  // namespace

Status PageTable::open(FaultHandler on_fault) {
  constexpr size_t bytes = (PageEntry::last_address / page_bytes + 1) * sizeof(PageEntry);
  on_fault_ = std::move(on_fault);
  entries_ = TRY(map_memory(bytes, MAP_NORESERVE));
  for (int advice : {MADV_DONTFORK, MADV_DONTDUMP, MADV_NOHUGEPAGE}) madvise(entries_.get(), bytes, advice);
  Ref<Storage> page = TRY(Storage::create(page_bytes));
  return map(std::make_shared<Buffer>(0, writable, own_page, page_bytes, page->view.get(), page));
}

void PageTable::set_entries(const Buffer& buffer, PageEntry entry) {
  std::fill_n(reinterpret_cast<PageEntry*>(entries_.get()) + buffer.address / page_bytes,
              buffer.size / page_bytes, entry);
}

Status PageTable::check_vacant(uint64_t address, uint64_t size) const {
  std::shared_lock lock(mutex_);
  auto next = buffers_.upper_bound(address);
  if (next == buffers_.end() || next->second->address >= address + size) return {};
  return refuse(EINVAL, "{:#x} to {:#x} overlaps the mapping of {:#x} to {:#x}", address, address + size,
                next->second->address, next->first);
}

// The process's lock keeps the place vacant.
Status PageTable::map(const Ref<Buffer>& buffer) {
  TRY(check_vacant(buffer->address, buffer->size));
  std::lock_guard lock(mutex_);
  buffers_[buffer->address + buffer->size] = buffer;
  uint64_t distance = reinterpret_cast<uint64_t>(buffer->data()) - buffer->address - PageEntry::fault_bias;
  set_entries(*buffer, {distance, allows(*buffer, Use::write) ? distance : 0});
  return {};
}

void PageTable::unmap(const Buffer& buffer) {
  std::lock_guard lock(mutex_);
  set_entries(buffer, {});
  buffers_.erase(buffer.address + buffer.size);
}

Ref<Buffer> PageTable::containing(uint64_t address) const {
  std::shared_lock lock(mutex_);
  auto found = buffers_.upper_bound(address);
  return found != buffers_.end() && found->second->address <= address ? found->second : nullptr;
}

void PageTable::for_each_buffer(const std::function<void(Buffer&)>& action) const {
  std::shared_lock lock(mutex_);
  for (const auto& [end, buffer] : buffers_) action(*buffer);
}

Status PageTable::visit(uint64_t address, uint64_t size, Use use, std::string_view what,
                        const std::function<void(std::span<std::byte>)>& action) {
  while (size) {
    Ref<Buffer> buffer = containing(address);
    if (!buffer || !allows(*buffer, use)) return fault(address, use, what);
    uint64_t offset = address - buffer->address;
    std::span run(buffer->data() + offset, std::min(size, buffer->size - offset));
    // A client may have unmapped pages that it pinned.
    if (action && buffer->storage) action(run);
    if (action && !buffer->storage && guarded([&] { action(run); })) return fault(address, Use::read, what);
    address += run.size();
    size -= run.size();
  }
  return {};
}

Status PageTable::read(uint64_t address, std::span<std::byte> bytes, std::string_view what, Use use) {
  return visit(address, bytes.size(), use, what,
               [to = bytes.begin()](Bytes run) mutable { to = std::ranges::copy(run, to).out; });
}

Status PageTable::write(uint64_t address, Bytes bytes, std::string_view what) {
  return visit(address, bytes.size(), Use::write, what,
               [from = bytes.begin()](std::span<std::byte> run) mutable {
                 from = std::ranges::copy_n(from, std::ssize(run), run.begin()).in;
               });
}

Failure PageTable::fault(uint64_t address, Use use, std::string_view what) {
  Ref<Buffer> buffer = containing(address);
  bool forbidden = buffer && !allows(*buffer, use);
  const char* why = !buffer             ? "is not mapped"
                    : !forbidden        ? "is pinned, but no longer the process's"
                    : use == Use::write ? "is not writable"
                                        : "is not executable";
  on_fault_({.failure = {.NotPresent = !forbidden,
                         .ReadOnly = use == Use::write,
                         .NoExecute = forbidden && use == Use::execute},
             .va = address & -page_bytes},
            fmt::format("memory fault in {}: {:#x} {}", what, address, why));
  return Failure(Error{Errc::kernel_fault});
}

}  // namespace tercel::kfdsim
