#include "tools/kfdsim/code_cache.h"

#include <elf.h>

#include <algorithm>

#include "core/base/serialize.h"
#include "core/formats/elf_file.h"
#include "devices/cpu/device.h"

namespace tercel::kfdsim {
namespace {

constexpr uint64_t code_alignment = 256, max_bare_bytes = 1 << 20;
constexpr uint32_t absolute_relocation = 3, relative_relocation = 13;

// What lies outside the bytes reads as nothing, or as zeros.
Bytes part(Bytes bytes, uint64_t offset, uint64_t size) {
  bytes = bytes.subspan(std::min(offset, bytes.size()));
  return bytes.first(std::min(size, bytes.size()));
}

template <class T>
T record_at(Bytes bytes, uint64_t offset, size_t index = 0) {
  T value{};
  std::ranges::copy(part(bytes, offset + index * sizeof value, sizeof value),
                    reinterpret_cast<std::byte*>(&value));
  return value;
}

// Loaders copy a code object's segments whole, so its header and its dynamic tables are in the GPU's memory.
class LoadedObject {
 public:
  explicit LoadedObject(Bytes image) : image_(image) {
    auto header = record_at<Elf64_Ehdr>(image, 0);
    if (!text_of(image).starts_with(ELFMAG) || header.e_machine != EM_AMDGPU) return;
    for (size_t i = 0; i < header.e_phnum; ++i)
      segments_.push_back(record_at<Elf64_Phdr>(image, header.e_phoff, i));
  }

  // Fills in all but the descriptor, if the snapshot's entry is in this object's code.
  bool describe(Snapshot& snapshot, uint64_t descriptor) const {
    auto text = std::ranges::find_if(segments_, [&](const Elf64_Phdr& segment) {
      return segment.p_type == PT_LOAD && segment.p_flags & PF_X &&
             snapshot.entry - segment.p_vaddr < segment.p_filesz;
    });
    if (text == segments_.end()) return false;
    snapshot.code_address = text->p_vaddr;
    snapshot.code = to_blob(part(image_, text->p_vaddr, text->p_filesz));
    find_kernels(snapshot, descriptor);
    find_pointers(snapshot);
    return true;
  }

 private:
  Elf64_Phdr segment(uint32_t type) const {
    auto found = std::ranges::find(segments_, type, &Elf64_Phdr::p_type);
    return found == segments_.end() ? Elf64_Phdr{} : *found;
  }

  uint64_t dynamic(int64_t tag) const {
    Bytes table = part(image_, segment(PT_DYNAMIC).p_vaddr, segment(PT_DYNAMIC).p_filesz);
    for (size_t at = 0; at < table.size(); at += sizeof(Elf64_Dyn))
      if (auto entry = record_at<Elf64_Dyn>(table, at); entry.d_tag == tag) return entry.d_un.d_val;
    return 0;
  }

  // The table of symbols ends where the next one starts.
  Bytes symbols() const {
    uint64_t start = dynamic(DT_SYMTAB), size = start ? UINT64_MAX : 0;
    for (int64_t tag : {DT_HASH, DT_GNU_HASH, DT_STRTAB}) size = std::min(size, dynamic(tag) - start);
    return part(image_, start, size);
  }

  void find_kernels(Snapshot& snapshot, uint64_t descriptor) const {
    const Bytes table = symbols(), names = part(image_, dynamic(DT_STRTAB), dynamic(DT_STRSZ));
    for (size_t at = 0; at < table.size(); at += sizeof(Elf64_Sym)) {
      auto symbol = record_at<Elf64_Sym>(table, at);
      std::string_view name = string_at(names, symbol.st_name);
      if (!name.ends_with(".kd")) continue;
      snapshot.entries.push_back(symbol.st_value +
                                 record_at<KernelDescriptor>(image_, symbol.st_value).start_offset());
      if (symbol.st_value == descriptor) snapshot.name = name.substr(0, name.size() - 3);
    }
  }

  // The global offset table is what follows the dynamic table in the part that is constant once relocated.
  void find_pointers(Snapshot& snapshot) const {
    const Elf64_Phdr constant = segment(PT_GNU_RELRO);
    const uint64_t got = segment(PT_DYNAMIC).p_vaddr, got_end = constant.p_vaddr + constant.p_memsz;
    const Bytes table = part(image_, dynamic(DT_RELA), dynamic(DT_RELASZ)), defined = symbols();
    for (size_t at = 0; at < table.size(); at += sizeof(Elf64_Rela)) {
      auto [place, info, addend] = record_at<Elf64_Rela>(table, at);
      auto symbol = record_at<Elf64_Sym>(defined, 0, ELF64_R_SYM(info));
      if (ELF64_R_TYPE(info) == relative_relocation ||
          (ELF64_R_TYPE(info) == absolute_relocation && symbol.st_shndx))
        snapshot.pointers.push_back({place, symbol.st_value + addend, got <= place && place < got_end});
    }
  }

  Bytes image_;
  std::vector<Elf64_Phdr> segments_;
};

// Returns the origin. Code with no object around it is taken to end at the first block of zeros.
uint64_t take_snapshot(Snapshot& snapshot, Buffer& buffer, uint64_t descriptor, uint64_t entry) {
  const Bytes all(buffer.data(), buffer.size);
  for (uint64_t origin = entry & -code_alignment; origin >= buffer.address; origin -= code_alignment) {
    snapshot.entry = entry - origin;
    if (LoadedObject(all.subspan(origin - buffer.address)).describe(snapshot, descriptor - origin))
      return origin;
  }
  Bytes rest = part(all, entry - buffer.address, max_bare_bytes);
  auto zeros = std::ranges::search_n(rest, code_alignment, std::byte{0});
  snapshot.entry = 0;
  snapshot.code.assign(rest.begin(), zeros.end());
  return entry;
}

}  // namespace

Result<CachedKernel> CodeCache::load(const KernelDescriptor& descriptor, uint64_t address) {
  const uint64_t entry = address + descriptor.start_offset();
  Ref<Buffer> buffer = memory_.containing(entry);
  if (!buffer || !(buffer->flags & executable)) return memory_.fault(entry, Use::execute, "a kernel's code");
  Snapshot snapshot{.name = "(no name)", .descriptor = to_blob(std::as_bytes(std::span(&descriptor, 1)))};
  const uint64_t origin = take_snapshot(snapshot, *buffer, address, entry);
  Blob container = to_blob(bytes_of(Snapshot::magic));
  std::ranges::copy(to_bytes(snapshot), std::back_inserter(container));

  if (!processor_) processor_ = TRY(cpu::open(arch_)).front();
  Ref<Kernel>& kernel = by_digest_[CacheKey().add(container).digest()];
  if (!kernel) kernel = TRY(TRY(Program::load(*processor_, container))->kernel(snapshot.name));
  return CachedKernel{kernel, origin, descriptor};
}

Result<CachedKernel> CodeCache::kernel_at(uint64_t address, bool& is_stale) {
  auto descriptor = TRY(memory_.read<KernelDescriptor>(address, "a kernel's descriptor"));
  Line now{};
  TRY(memory_.read(address + descriptor.entry_offset, std::as_writable_bytes(std::span(now.start)),
                   "a kernel's code", Use::execute));
  std::lock_guard lock(mutex_);
  if (auto found = lines_.find(address); found != lines_.end()) {
    is_stale = found->second.start != now.start;
    return found->second.kernel;
  }
  now.kernel = TRY(load(descriptor, address));
  return (lines_[address] = now).kernel;
}

void CodeCache::invalidate() {
  std::lock_guard lock(mutex_);
  lines_.clear();
}

}  // namespace tercel::kfdsim
