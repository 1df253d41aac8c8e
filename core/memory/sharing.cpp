#include "core/memory/sharing.h"

#include <algorithm>
#include <cstring>
#include <mutex>

#include "core/device.h"
#include "core/memory/virtual_memory.h"

namespace tercel {
namespace {

// A ticket names a file that holds this and then the device's token, which may fill an API's handle by
// itself.
struct Record {
  std::array<char, 16> device_kind;
  uint64_t on_host, size;
  const void* owner_address;
};

constexpr size_t max_token_bytes = 1024;

struct Attachment : Lender {
  Attachment(Pager& pager, std::byte* base, size_t size) : pager(pager), base(base), size(size) {}
  ~Attachment() override { pager.detach(base, size); }

  Pager& pager;
  std::byte* const base;
  const size_t size;
};

struct Opened {
  Ref<Allocation> allocation;
  size_t count;
};

struct Sharing {
  std::mutex mutex;  // also guards Allocation::Notes::record
  std::map<Ticket, Opened> opened;
};

}  // namespace

Result<Ref<Allocation>> attach_shared(Device& device, const Ticket& ticket) {
  Descriptor file = TRY(Descriptor::open(ticket));
  Record record{};
  if (file.size() <= sizeof record || file.size() > sizeof record + max_token_bytes)
    return fail(Errc::invalid_argument, "the handle is not one of shared memory");
  Blob bytes = TRY(file.read_all());
  std::memcpy(&record, bytes.data(), sizeof record);
  if (ticket.is_own()) return address_space().starting_at(record.owner_address);
  if (record.device_kind.data() != device.info().kind)
    return fail(Errc::not_supported, "a {} device cannot open the memory of a {} device", device.info().kind,
                record.device_kind.data());
  Pager& pager = *TRY(pager_of(device));
  std::byte* base = TRY(pager.attach(Bytes(bytes).subspan(sizeof record), record.size));
  auto allocation =
      std::make_shared<Allocation>(device, record.on_host ? MemoryKind::host : MemoryKind::device, base,
                                   record.size, 0, std::make_shared<Attachment>(pager, base, record.size));
  TRY(address_space().enter(allocation));
  return allocation;
}

Result<Ticket> share_allocation(const Ref<Allocation>& allocation) {
  bool on_host = allocation->kind == MemoryKind::host;
  if (allocation->lender || (!on_host && allocation->kind != MemoryKind::device))
    return fail(Errc::invalid_pointer, "{} is not plain device or host memory, so it cannot be shared",
                static_cast<void*>(allocation->base));
  std::lock_guard lock(immortal<Sharing>().mutex);
  Ref<Descriptor>& written = allocation->notes().record;
  if (!written) {
    Record record{{}, on_host, allocation->size, allocation->base};
    allocation->device.info().kind.copy(record.device_kind.data(), record.device_kind.size() - 1);
    Blob token = TRY(TRY(pager_of(allocation->device))->share(*allocation));
    auto file = std::make_shared<Descriptor>(TRY(Descriptor::create(sizeof record + token.size())));
    TRY(file->write(std::as_bytes(std::span(&record, 1)), 0));
    TRY(file->write(token, sizeof record));
    written = std::move(file);
  }
  return written->name();
}

Result<Ref<Allocation>> open_shared(Device& device, const Ticket& ticket) {
  auto& [mutex, opened] = immortal<Sharing>();
  std::lock_guard lock(mutex);
  auto found = opened.find(ticket);
  if (found == opened.end())
    found = opened.emplace(ticket, Opened{TRY(attach_shared(device, ticket)), 0}).first;
  ++found->second.count;
  return found->second.allocation;
}

Status close_shared(const void* address) {
  auto& [mutex, opened] = immortal<Sharing>();
  std::lock_guard lock(mutex);
  auto found = std::ranges::find_if(opened, [&](const auto& entry) {
    const Allocation& allocation = *entry.second.allocation;
    return allocation.base <= address && address < allocation.base + allocation.size;
  });
  if (found == opened.end()) return fail(Errc::invalid_pointer, "no shared memory is open at {}", address);
  if (--found->second.count) return {};
  if (!found->first.is_own()) std::ignore = address_space().remove(*found->second.allocation);
  opened.erase(found);
  return {};
}

}  // namespace tercel
