// Loads an x86-64 object into this process.

#include <dlfcn.h>
#include <llvm/ExecutionEngine/RuntimeDyld.h>
#include <llvm/ExecutionEngine/SectionMemoryManager.h>

#include "compiler/support.h"
#include "compiler/toolchain/toolchain.h"
#include "core/base/reading.h"
#include "core/formats/elf_file.h"

namespace tercel::steps {
namespace {

constexpr uint64_t max_section_bytes = uint64_t{1} << 30;

class Memory final : public llvm::SectionMemoryManager {
 public:
  // One block, so that 32-bit displacements reach from any section to any other.
  Memory() : SectionMemoryManager(nullptr, /*ReserveAlloc=*/true) {}

  // The C++ library depends on all that a code generator may call: libc, libm and libgcc.
  uint64_t getSymbolAddress(const std::string& name) override {
    static void* const libraries = dlopen("libstdc++.so.6", RTLD_LAZY);
    return reinterpret_cast<uint64_t>(dlsym(libraries, name.c_str()));
  }

  // Damaged tables would break the unwinding of the whole process.
  void registerEHFrames(uint8_t*, uint64_t, size_t) override {}
};

// The loader writes wherever a relocation says.
Status check(const ElfFile& file) {
  if (file.header.e_machine != EM_X86_64 || file.header.e_type != ET_REL)
    return fail(Errc::invalid_code, "the ELF file is no relocatable object for x86-64");
  for (const ElfFile::Section& section : file.sections) {
    if (std::max(section.sh_size, section.sh_addralign) > max_section_bytes)
      return fail(Errc::invalid_code, "section {} passes the limit of {} bytes", section.name,
                  max_section_bytes);
    for (size_t at = 0; section.sh_type == SHT_RELA && at < section.contents.size();
         at += sizeof(Elf64_Rela)) {
      std::optional relocation = read_at<Elf64_Rela>(section.contents, at);
      if (!relocation ||
          !part_of(file.section(section.sh_info).contents, relocation->r_offset, sizeof(uint32_t)))
        return fail(Errc::invalid_code, "a relocation in {} lies outside its section", section.name);
    }
  }
  return {};
}

}  // namespace

Result<HostCode> load_host_code(Bytes object) {
  TRY(check(TRY(ElfFile::read(object))));
  auto file = TRY(checked(llvm::object::ObjectFile::createELFObjectFile(buffer_of(object)),
                          Errc::invalid_code, "the object is damaged"));
  auto memory = std::make_shared<Memory>();
  llvm::RuntimeDyld loader(*memory, *memory);
  if (loader.loadObject(*file)) loader.resolveRelocations();
  std::string error = loader.getErrorString().trim().str();
  if (loader.hasError() || memory->finalizeMemory(&error))
    return fail(Errc::invalid_code, "cannot load the object: {}", error);

  HostCode code{memory};
  for (const auto& [name, symbol] : loader.getSymbolTable())
    code.symbols[name.str()] = reinterpret_cast<const void*>(symbol.getAddress());
  return code;
}

}  // namespace tercel::steps
