#include "devices/cpu/pager.h"

#include <fcntl.h>

#include <cstring>

#include "core/base/mapping.h"
#include "core/memory/address_range.h"

namespace tercel::cpu {
namespace {

constexpr size_t common_file_bytes = size_t{1} << 62;

struct FilePages final : Pages {
  using Pages::Pages;

  ~FilePages() override {
    if (!exportable) fallocate(file->number(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, start, size);
    if (charged) charged->refund(size);
  }

  Result<Descriptor> export_descriptor() const override {
    if (!exportable) return fail(Errc::invalid_argument, "the pages were not created for export");
    return Descriptor::duplicate(file->number());
  }

  Ref<Descriptor> file;
  size_t start = 0;
  bool exportable = true;
  Heap* charged = nullptr;
};

}  // namespace

size_t FilePager::granularity() const { return page_bytes; }

Result<std::byte*> FilePager::reserve(size_t size, size_t alignment, std::byte* hint) {
  return reserve_range(size, alignment, hint);
}

void FilePager::unreserve(std::byte* base, size_t size) { munmap(base, size); }

Result<Ref<Pages>> FilePager::create(MemoryKind kind, size_t size, bool exportable) {
  auto pages = std::make_shared<FilePages>(device_, kind, size);
  TRY(heap_.charge(size));
  pages->charged = &heap_;
  if (exportable) {
    pages->file = std::make_shared<Descriptor>(TRY(Descriptor::create(size)));
    return pages;
  }
  std::lock_guard lock(mutex_);
  if (!common_file_) common_file_ = std::make_shared<Descriptor>(TRY(Descriptor::create(common_file_bytes)));
  pages->file = common_file_;
  pages->start = std::exchange(common_end_, common_end_ + size);
  pages->exportable = false;
  return pages;
}

Result<Ref<Pages>> FilePager::import(int descriptor) {
  auto file = std::make_shared<Descriptor>(TRY(Descriptor::duplicate(descriptor)));
  if (!file->is_shared_memory() || file->size() == 0)
    return fail(Errc::invalid_argument, "descriptor {} is not one of exported memory", descriptor);
  auto pages = std::make_shared<FilePages>(device_, MemoryKind::device, file->size());
  pages->file = std::move(file);
  return pages;
}

Status FilePager::map(std::byte* base, size_t size, const Pages& pages, size_t offset) {
  const auto& own = static_cast<const FilePages&>(pages);
  TRY(own.file->map(base, size, own.start + offset, PROT_NONE));
  return {};
}

Status FilePager::permit(std::byte* base, size_t size, const Permissions& permissions) {
  int protection = PROT_NONE;
  for (auto [device, access] : permissions)
    protection |= (access != Access::none ? PROT_READ : 0) | (access == Access::read_write ? PROT_WRITE : 0);
  if (mprotect(base, size, protection))
    return fail(Errc::out_of_memory, "cannot change the access to {} bytes: {}", size,
                std::generic_category().message(errno));
  return {};
}

void FilePager::unmap(std::byte* base, size_t size) { vacate(base, size); }

Result<Blob> FilePager::share(const Allocation& allocation) {
  const FileName name = TRY(heap_.share(allocation.base, allocation.size));
  return to_blob(std::as_bytes(std::span(&name, 1)));
}

// The margins are this process's own.
Result<std::byte*> FilePager::attach(Bytes token, size_t size) {
  FileName name;
  if (token.size() != sizeof name) return fail(Errc::invalid_argument, "the handle is of another version");
  std::memcpy(&name, token.data(), sizeof name);
  const Descriptor file = TRY(Descriptor::open(name));
  std::byte* place = TRY(Heap::map_region(size));
  Result<std::byte*> block = file.map(place, size, 0, PROT_READ | PROT_WRITE);
  if (!block) Heap::unmap_region(place, size);
  return block;
}

void FilePager::detach(std::byte* base, size_t size) { Heap::unmap_region(base, size); }

}  // namespace tercel::cpu
