#include "core/formats/elf_file.h"

#include <algorithm>

#include "core/base/reading.h"

namespace tercel {
namespace {

template <class T>
Result<T> whole(std::optional<T> value) {
  if (!value) return fail(Errc::invalid_code, "the ELF file is cut short or damaged");
  return *value;
}

bool is_elf(Bytes file) { return text_of(file).starts_with(ELFMAG "\2\1"); }

}  // namespace

std::string_view string_at(Bytes table, uint64_t offset) {
  std::string_view rest = text_of(table).substr(std::min(offset, table.size()));
  return rest.substr(0, rest.find('\0'));
}

uint16_t elf_machine(Bytes file) {
  return is_elf(file) ? read_at<Elf64_Ehdr>(file, 0).value_or(Elf64_Ehdr()).e_machine : EM_NONE;
}

Result<ElfFile> ElfFile::read(Bytes bytes) {
  if (!is_elf(bytes)) return fail(Errc::invalid_code, "the {} bytes are no 64-bit ELF file", bytes.size());
  ElfFile file{.bytes = bytes, .header = TRY(whole(read_at<Elf64_Ehdr>(bytes, 0)))};
  const Elf64_Ehdr& header = file.header;
  if (!header.e_shoff) return file;

  // The first header holds the numbers that are too large for the file's.
  auto first = TRY(whole(read_at<Elf64_Shdr>(bytes, header.e_shoff)));
  for (uint64_t i = 0; i < (header.e_shnum ? header.e_shnum : first.sh_size); ++i) {
    Section section{TRY(whole(read_at<Elf64_Shdr>(bytes, header.e_shoff + i * sizeof first)))};
    if (section.sh_type != SHT_NOBITS && section.sh_type != SHT_NULL)
      section.contents = TRY(whole(part_of(bytes, section.sh_offset, section.sh_size)));
    file.sections.push_back(section);
  }
  Bytes names = file.section(header.e_shstrndx == SHN_XINDEX ? first.sh_link : header.e_shstrndx).contents;
  for (Section& section : file.sections) section.name = string_at(names, section.sh_name);
  return file;
}

ElfFile::Section ElfFile::section(std::string_view name) const {
  return section(std::ranges::find(sections, name, &Section::name) - sections.begin());
}

ElfFile::Section ElfFile::section(uint64_t index) const {
  return index < sections.size() ? sections[index] : Section();
}

std::vector<ElfFile::Symbol> ElfFile::symbols(uint32_t table_type) const {
  Section table = section(std::ranges::find(sections, table_type, &Section::sh_type) - sections.begin());
  Bytes names = section(table.sh_link).contents;
  std::vector<Symbol> found;
  while (std::optional entry = read_at<Elf64_Sym>(table.contents, found.size() * sizeof(Elf64_Sym))) {
    Symbol& symbol = found.emplace_back(*entry, string_at(names, entry->st_name));
    if (symbol.type() == STT_SECTION && symbol.name.empty()) symbol.name = section(symbol.st_shndx).name;
  }
  return found;
}

Bytes ElfFile::contents_from(const Symbol& symbol) const {
  Section home = section(symbol.st_shndx);
  return home.contents.subspan(std::min(symbol.st_value - home.sh_addr, home.contents.size()));
}

Result<std::vector<Elf64_Phdr>> ElfFile::segments() const {
  std::vector<Elf64_Phdr> found(header.e_phnum);
  for (size_t i = 0; i < found.size(); ++i)
    found[i] = TRY(whole(read_at<Elf64_Phdr>(bytes, header.e_phoff + i * sizeof(Elf64_Phdr))));
  return found;
}

Result<std::vector<ElfFile::Note>> ElfFile::notes() const {
  std::vector<Note> found;
  for (const Section& section : sections) {
    const uint64_t unit = section.sh_addralign == 8 ? 8 : 4;
    for (uint64_t at = 0; section.sh_type == SHT_NOTE && at < section.contents.size();) {
      auto note = TRY(whole(read_at<Elf64_Nhdr>(section.contents, at)));
      Bytes owner = TRY(whole(part_of(section.contents, at + sizeof note, note.n_namesz)));
      at = align_up(at + sizeof note + note.n_namesz, unit);
      found.push_back(
          {string_at(owner, 0), note.n_type, TRY(whole(part_of(section.contents, at, note.n_descsz)))});
      at = align_up(at + note.n_descsz, unit);
    }
  }
  return found;
}

}  // namespace tercel
