#include "tools/binary.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "core/bundle.h"
#include "core/reading.h"

namespace tercel {
namespace {

template <class T>
Result<T> whole(std::optional<T> value) {
  if (!value) return fail(Errc::invalid_code, "the ELF file is cut short or damaged");
  return *value;
}

bool is_elf_for(Bytes file, uint16_t machine) {
  std::optional header = read_at<Elf64_Ehdr>(file, 0);
  return header && text_of(file).starts_with(ELFMAG) && header->e_machine == machine &&
         header->e_ident[EI_CLASS] == ELFCLASS64;
}

std::string_view string_at(Bytes table, uint64_t offset) {
  std::string_view rest = text_of(table).substr(std::min(offset, table.size()));
  return rest.substr(0, rest.find('\0'));
}

struct Section {
  Bytes contents;  // empty if there is no such section
  Bytes linked;    // the contents of the section that it refers to
};

Result<Section> find_section(Bytes file, std::string_view name) {
  auto elf = TRY(whole(read_at<Elf64_Ehdr>(file, 0)));
  if (!elf.e_shoff) return Section();
  auto header = [&](uint64_t i) {
    return whole(read_at<Elf64_Shdr>(file, elf.e_shoff + i * sizeof(Elf64_Shdr)));
  };
  auto contents = [&](uint64_t i) -> Result<Bytes> {
    Elf64_Shdr section = TRY(header(i));
    if (section.sh_type == SHT_NOBITS || section.sh_type == SHT_NULL) return Bytes();
    return whole(part_of(file, section.sh_offset, section.sh_size));
  };

  // The first header holds the numbers that are too large for the file's.
  Elf64_Shdr first = TRY(header(0));
  uint64_t count = elf.e_shnum ? elf.e_shnum : first.sh_size;
  Bytes names = TRY(contents(elf.e_shstrndx == SHN_XINDEX ? first.sh_link : elf.e_shstrndx));
  for (uint64_t i = 0; i < count; ++i)
    if (Elf64_Shdr section = TRY(header(i)); string_at(names, section.sh_name) == name)
      return Section{TRY(contents(i)), TRY(contents(section.sh_link))};
  return Section();
}

// The library and version of each version number that symbols use.
Result<std::map<uint16_t, Binary::Import>> needed_versions(Bytes file) {
  auto [table, names] = TRY(find_section(file, ".gnu.version_r"));
  std::map<uint16_t, Binary::Import> versions;
  for (uint64_t position = 0; position < table.size();) {
    auto library = TRY(whole(read_at<Elf64_Verneed>(table, position)));
    for (uint64_t i = 0, offset = position + library.vn_aux; i < library.vn_cnt; ++i) {
      auto version = TRY(whole(read_at<Elf64_Vernaux>(table, offset)));
      versions[version.vna_other] = {.library = std::string(string_at(names, library.vn_file)),
                                     .version = std::string(string_at(names, version.vna_name))};
      offset += version.vna_next;
    }
    if (!library.vn_next) break;
    position += library.vn_next;
  }
  return versions;
}

}  // namespace

void Binary::Unmap::operator()(std::byte* base) const { munmap(base, size); }

Result<Binary> Binary::open(const std::filesystem::path& path) {
  std::error_code error;
  size_t size = std::filesystem::file_size(path, error);
  if (error) return fail(Errc::not_found, "cannot read it: {}", error.message());
  if (!size) return fail(Errc::invalid_code, "it is empty");

  int file = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  void* base = file < 0 ? MAP_FAILED : mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file, 0);
  error.assign(errno, std::generic_category());
  if (file >= 0) close(file);
  if (base == MAP_FAILED) return fail(Errc::system, "cannot read it: {}", error.message());

  Binary binary;
  binary.mapping_ = {static_cast<std::byte*>(base), {size}};
  return binary;
}

Result<std::vector<Bytes>> Binary::containers() const {
  if (is_elf_for(bytes(), EM_AMDGPU)) return std::vector{bytes()};
  if (is_elf_for(bytes(), EM_X86_64))
    return split_bundles(TRY(find_section(bytes(), ".hip_fatbin")).contents);
  if (is_bundle(bytes())) return split_bundles(bytes());
  return fail(Errc::invalid_code, "it is not an x86-64 ELF file, an offload bundle or a code object");
}

Result<std::vector<Binary::Import>> Binary::imports() const {
  std::vector<Import> found;
  if (!is_elf_for(bytes(), EM_X86_64)) return found;
  std::map<uint16_t, Import> versions = TRY(needed_versions(bytes()));
  Bytes numbers = TRY(find_section(bytes(), ".gnu.version")).contents;
  auto [symbols, names] = TRY(find_section(bytes(), ".dynsym"));
  for (size_t i = 0; std::optional symbol = read_at<Elf64_Sym>(symbols, i * sizeof(Elf64_Sym)); ++i) {
    auto version = versions.find(read_at<uint16_t>(numbers, i * sizeof(uint16_t)).value_or(0));
    if (version == versions.end() || ELF64_ST_BIND(symbol->st_info) == STB_WEAK) continue;
    found.push_back(version->second);
    found.back().name = string_at(names, symbol->st_name);
  }
  return found;
}

bool Binary::is_dynamic() const {
  return is_elf_for(bytes(), EM_X86_64) &&
         !find_section(bytes(), ".dynamic").value_or(Section()).contents.empty();
}

}  // namespace tercel
