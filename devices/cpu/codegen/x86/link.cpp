#include <llvm/Object/ELFObjectFile.h>

#include "compiler/support.h"
#include "devices/cpu/codegen/emit/vectorize.h"
#include "devices/cpu/codegen/x86/machine.h"

namespace tercel::cpu {
namespace {

using namespace llvm;
using namespace llvm::object;

class Linker {
 public:
  Result<KernelCode> link(ArrayRef<std::unique_ptr<ObjectFile>> objects) {
    for (const auto& object : objects) {
      for (ELFSectionRef section : object->sections())
        if (section.getFlags() & ELF::SHF_ALLOC)
          starts_[section] =
              append(bytes_of(cantFail(section.getContents())), section.getAlignment().value());
      for (SymbolRef symbol : object->symbols())
        if ((cantFail(symbol.getFlags()) & (SymbolRef::SF_Global | SymbolRef::SF_Undefined)) ==
            SymbolRef::SF_Global)
          globals_[cantFail(symbol.getName())] = address_of(symbol);
    }
    for (const auto& object : objects)
      for (SectionRef table : object->sections())
        for (ELFRelocationRef relocation : table.relocations())
          TRY(apply(relocation, starts_.at(*cantFail(table.getRelocatedSection()))));
    code_.entry = globals_.at(entry_name);
    return std::move(code_);
  }

 private:
  uint64_t append(Bytes bytes, uint64_t alignment) {
    uint64_t start = align_up(code_.bytes.size(), alignment);
    code_.bytes.resize(start);
    append_range(code_.bytes, bytes);
    return start;
  }

  uint64_t address_of(SymbolRef symbol) {
    if (!(cantFail(symbol.getFlags()) & SymbolRef::SF_Undefined))
      return starts_.at(*cantFail(symbol.getSection())) + cantFail(symbol.getValue());
    // jmp *2(%rip), two bytes of padding, and the word that it jumps through.
    constexpr uint64_t stub[] = {0xcccc'0000'0002'25ff, 0};
    StringRef name = cantFail(symbol.getName());
    auto [known, is_new] = globals_.try_emplace(name);
    if (is_new) {
      known->second = append(std::as_bytes(std::span(stub)), sizeof stub);
      code_.imports.push_back({known->second + sizeof stub[0], name.str()});
    }
    return known->second;
  }

  Status apply(ELFRelocationRef relocation, uint64_t section_start) {
    if (relocation.getType() != ELF::R_X86_64_PC32 && relocation.getType() != ELF::R_X86_64_PLT32)
      return fail(Errc::compile_failed, "its code has a relocation of type {}", relocation.getType());
    uint64_t place = section_start + relocation.getOffset();
    uint64_t target = address_of(*relocation.getSymbol()) + cantFail(relocation.getAddend());
    support::endian::write32le(&code_.bytes[place], target - place);
    return {};
  }

  KernelCode code_;
  DenseMap<SectionRef, uint64_t> starts_;
  StringMap<uint64_t> globals_;  // an import's is its stub
};

}  // namespace

Result<KernelCode> link(ArrayRef<Blob> objects) {
  std::vector<std::unique_ptr<ObjectFile>> files;
  for (const Blob& object : objects)
    files.push_back(TRY(
        checked(ObjectFile::createELFObjectFile(buffer_of(object)), Errc::compile_failed, "cannot link it")));
  return Linker().link(files);
}

}  // namespace tercel::cpu
