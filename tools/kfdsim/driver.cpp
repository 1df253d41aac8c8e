// The driver's entry points.

#include <cstring>

#include "core/base/environment.h"
#include "tools/kfdsim/process.h"

namespace tercel::kfdsim {
namespace {

constexpr size_t max_argument_bytes = 256;

Result<Machine> read_machine() {
  const char* root = std::getenv(root_variable);
  Result<Blob> bytes = read_file(std::filesystem::path(root ? root : "") / Machine::file_name);
  if (!bytes || bytes->size() != sizeof(Machine))
    return refuse(ENODEV, "the machine in {} is gone, since tercel-kfdsim's command has ended",
                  root_variable);
  Machine machine;
  std::memcpy(&machine, bytes->data(), sizeof machine);
  return machine;
}

// A forked child starts anew. Its parent's state has lost its threads, and is never touched.
Result<Process*> this_process() {
  static std::atomic<Process*> current = nullptr;
  Process* known = current;
  if (known && known->id == getpid()) return known;
  auto fresh = std::make_unique<Process>(TRY(read_machine()));
  return current.compare_exchange_strong(known, fresh.get()) ? fresh.release() : known;
}

Result<Process*> owner_of(const NodeFile& file) {
  if (!file.render_minor && file.opener != getpid())
    return refuse(EBADF, "/dev/kfd was opened by process {}; a forked child must open it anew", file.opener);
  return this_process();
}

// As in the kernel, the number alone chooses the request, and the argument is cut or padded to fit.
Result<long> control(const NodeFile& file, uint32_t request, void* argument) {
  Process& process = *TRY(owner_of(file));
  if (_IOC_TYPE(request) != (file.render_minor ? 'd' : AMDKFD_IOCTL_BASE)) return decline(ENOTTY);
  const size_t size = std::min<size_t>(_IOC_SIZE(request), max_argument_bytes);
  if (size && !argument) return decline(EFAULT);
  alignas(uint64_t) std::array<std::byte, max_argument_bytes> copy{};
  if (request & IOC_IN) std::memcpy(copy.data(), argument, size);
  Status outcome = file.render_minor ? drm_request(process, file, _IOC_NR(request), copy.data())
                                     : kfd_request(process, _IOC_NR(request), copy.data());
  if (request & IOC_OUT) std::memcpy(argument, copy.data(), size);
  TRY(outcome);
  return 0;
}

Result<long> map(const NodeFile& file, void* place, size_t size, int protection, int flags, uint64_t offset) {
  Process& process = *TRY(owner_of(file));
  std::lock_guard lock(process.mutex);
  Ref<Storage> storage = TRY(process.storage_at(file, offset, align_up(size, page_bytes)));
  if (storage->flags & vram && !(storage->flags & host_visible)) protection = PROT_NONE;
  void* base = mmap(place, size, protection, flags, storage->file.number(), 0);
  if (base == MAP_FAILED) return decline(errno);
  if (!file.render_minor) madvise(base, size, MADV_DONTFORK);
  return reinterpret_cast<long>(base);
}

long answer(const Result<long>& outcome) {
  if (outcome) return *outcome;
  if (!outcome.error().message.empty()) report(outcome.error().message);
  return outcome.error().kind == Errc::api ? -outcome.error().api_code : -ENOMEM;
}

}  // namespace

extern "C" [[gnu::visibility("default")]] const Driver tercel_kfdsim_driver{
    [](const NodeFile& file, auto... rest) { return answer(control(file, rest...)); },
    [](const NodeFile& file, auto... rest) { return answer(map(file, rest...)); }};

}  // namespace tercel::kfdsim
