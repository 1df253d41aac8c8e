#include "tools/kfdsim/gpu.h"

#include "core/memory/address_range.h"
#include "tools/kfdsim/report.h"

namespace tercel::kfdsim {

Status Gpu::open() {
  doorbells = TRY(Storage::create(doorbell_bytes));
  std::fill_n(doorbells->view.get(), doorbell_bytes, std::byte{0xff});
  registers = TRY(Storage::create(page_bytes));
  return memory.open([this](kfd_hsa_memory_exception_data fault, std::string_view message) {
    if (has_faulted.exchange(true)) return;
    report(message);
    fault.gpu_id = node.gpu_id;
    events.report_fault(fault);
  });
}

Status Gpu::map(const Ref<Buffer>& buffer) {
  constexpr uint64_t lowest_address = 0x4000;  // the driver keeps those below for itself
  if (buffer->address % page_bytes || buffer->address < lowest_address ||
      buffer->address > PageEntry::client_limit - buffer->size)
    return refuse(EINVAL, "{:#x} does not start a page in the GPU's range of addresses", buffer->address);
  if (buffer->flags & vram && buffer->storage->gpu_id != node.gpu_id && !machine.large_bar)
    return refuse(EINVAL, "GPU {} cannot reach the VRAM of another, which has a small BAR", number);
  return memory.map(buffer);
}

Result<std::byte*> Gpu::view(const Storage& storage, uint64_t offset, uint64_t size, uint64_t address) {
  constexpr uint64_t region_bytes = uint64_t{1} << 38;
  if (address % region_bytes + size > region_bytes) return storage.view.get() + offset;
  std::byte*& region = regions[address / region_bytes];
  if (!region) region = TRY(reserve_range(region_bytes, page_bytes));
  return storage.file.map(region + address % region_bytes, size, offset, PROT_READ | PROT_WRITE);
}

void Gpu::acquire() {
  if (!machine.has_caches) return;
  memory.for_each_buffer([](Buffer& buffer) {
    if (!(buffer.flags & vram)) buffer.show_host_writes();
  });
}

void Gpu::release() {
  if (machine.has_caches) memory.for_each_buffer(&Buffer::show_gpu_writes);
}

void Gpu::flush_host_writes() {
  if (!machine.has_caches) return;
  memory.for_each_buffer([](Buffer& buffer) {
    if (buffer.flags & vram) buffer.show_host_writes();
  });
}

// Without the register, a client flushes by reading back, which cannot be seen.
void Gpu::notice_flush_request() {
  if (registers->word<uint32_t>(0).exchange(0) || !machine.has_register_page) flush_host_writes();
}

void Gpu::reset() {
  constexpr uint32_t since_reset_data = 15;  // Linux 6.8 brought it, in the course of 1.14
  if (has_faulted.exchange(true)) return;
  events.report_reset({.memory_lost = 1, .gpu_id = machine.minor >= since_reset_data ? node.gpu_id : 0});
}

void Gpu::report(std::string_view message) const {
  kfdsim::report(fmt::format("GPU {}: {}", number, message));
}

}  // namespace tercel::kfdsim
