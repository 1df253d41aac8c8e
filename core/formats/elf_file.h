// Reads a 64-bit little-endian ELF file that may be damaged. All results point into its bytes.
#pragma once

#include <elf.h>

#include "core/base/error.h"
#include "core/base/types.h"

namespace tercel {

// The string that starts at `offset`, cut off where the table ends.
std::string_view string_at(Bytes table, uint64_t offset);

// The machine that such a file is for, or EM_NONE.
uint16_t elf_machine(Bytes file);

struct ElfFile {
  struct Section : Elf64_Shdr {
    std::string_view name;
    Bytes contents;
  };

  struct Symbol : Elf64_Sym {
    unsigned type() const { return ELF64_ST_TYPE(st_info); }
    unsigned binding() const { return ELF64_ST_BIND(st_info); }

    std::string_view name;
  };

  struct Note {
    std::string_view owner;
    uint32_t type;
    Bytes contents;
  };

  // Touches only the headers and the sections' names.
  static Result<ElfFile> read(Bytes bytes);

  // Each gives an empty section if there is no such one.
  Section section(std::string_view name) const;
  Section section(uint64_t index) const;

  // Of the SHT_SYMTAB or SHT_DYNSYM table, by their numbers. The first is the null symbol.
  std::vector<Symbol> symbols(uint32_t table_type) const;

  // From a symbol to the end of its section.
  Bytes contents_from(const Symbol& symbol) const;

  Result<std::vector<Elf64_Phdr>> segments() const;
  Result<std::vector<Note>> notes() const;

  Bytes bytes;
  Elf64_Ehdr header;
  std::vector<Section> sections;
};

}  // namespace tercel
