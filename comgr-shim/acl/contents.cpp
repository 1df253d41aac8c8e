#include "comgr-shim/acl/contents.h"

#include <algorithm>

#include "core/base/reading.h"
#include "core/formats/acl_binary.h"
#include "core/formats/container.h"
#include "core/formats/elf_file.h"

namespace tercel::acl {
namespace {

// By aclSections. They are part of the stored format.
// clang-format off
constexpr const char* section_names[] = {
    ".llvmir", ".source", ".amdil", ".astext", ".cal", ".dll", nullptr, nullptr, ".rodata", nullptr, ".note",
    ".comment", ".debugil", ".debug_info", ".debug_abbrev", ".debug_line", ".debug_pubnames", ".debug_pubtypes",
    ".debug_loc", ".debug_aranges", ".debug_ranges", ".debug_macinfo", ".debug_str", ".debug_frame", ".jit", ".cg",
    ".text", ".internal", ".spir", ".header", ".brig", ".brig1", ".brig2", ".brig3", ".hsadebug", ".kstats", ".spirv",
};
// clang-format on
static_assert(std::size(section_names) == aclLAST);

constexpr uint64_t section_alignment = 16;

class Writer {
 public:
  Writer() : file_(AclHeader::offset + sizeof(AclHeader)) {}

  void add_symbol(std::string_view name, uint64_t offset, uint64_t size) {
    symbols_.push_back({.st_name = add_name(name),
                        .st_info = ELF64_ST_INFO(STB_GLOBAL, STT_OBJECT),
                        .st_shndx = static_cast<uint16_t>(sections_.size()),
                        .st_value = offset,
                        .st_size = size});
  }

  // Follows the adding of its symbols.
  Elf64_Shdr& add_section(uint32_t name, uint32_t type, Bytes contents) {
    return sections_.emplace_back(Elf64_Shdr{.sh_name = name,
                                             .sh_type = type,
                                             .sh_offset = append(contents),
                                             .sh_size = contents.size(),
                                             .sh_addralign = 1});
  }

  uint32_t add_name(std::string_view name) {
    const uint32_t start = names_.size();
    names_.append(name).push_back('\0');
    return start;
  }

  // One table holds the names of sections and of symbols.
  Blob finish(AclHeader header) {
    Elf64_Shdr& table = add_section(add_name(".symtab"), SHT_SYMTAB, std::as_bytes(std::span(symbols_)));
    table.sh_link = sections_.size();
    table.sh_info = 1;
    table.sh_entsize = sizeof(Elf64_Sym);
    const uint32_t own_name = add_name(".strtab");
    add_section(own_name, SHT_STRTAB, bytes_of(names_));
    const Elf64_Ehdr elf{.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                         .e_type = ET_REL,
                         .e_machine = EM_NONE,
                         .e_version = EV_CURRENT,
                         .e_shoff = append(std::as_bytes(std::span(sections_))),
                         .e_ehsize = sizeof elf,
                         .e_shentsize = sizeof(Elf64_Shdr),
                         .e_shnum = static_cast<uint16_t>(sections_.size()),
                         .e_shstrndx = static_cast<uint16_t>(sections_.size() - 1)};
    std::memcpy(file_.data(), &elf, sizeof elf);
    header.seal(file_);
    return std::move(file_);
  }

 private:
  uint64_t append(Bytes bytes) {
    const uint64_t start = align_up(file_.size(), section_alignment);
    file_.resize(start);
    file_.insert(file_.end(), bytes.begin(), bytes.end());
    return start;
  }

  Blob file_;
  std::string names_{'\0'};
  std::vector<Elf64_Shdr> sections_{1};
  std::vector<Elf64_Sym> symbols_{1};
};

}  // namespace

const char* section_name(aclSections id) {
  return static_cast<unsigned>(id) < aclLAST ? section_names[id] : nullptr;
}

Result<aclSections> section_for(aclType type) {
  switch (type) {
  case ACL_TYPE_OPENCL:
  case ACL_TYPE_SOURCE:
  case ACL_TYPE_ASM_TEXT: return aclSOURCE;
  case ACL_TYPE_HEADER: return aclHEADER;
  case ACL_TYPE_LLVMIR_TEXT:
  case ACL_TYPE_LLVMIR_BINARY: return aclLLVMIR;
  case ACL_TYPE_HSAIL_BINARY: return aclBRIG;
  case ACL_TYPE_CG:
  case ACL_TYPE_X86_TEXT: return aclCODEGEN;
  case ACL_TYPE_ISA:
  case ACL_TYPE_X86_BINARY: return aclTEXT;
  default:
    if (type <= ACL_TYPE_DEFAULT || type >= ACL_TYPE_LAST)
      return refuse(ACL_INVALID_TYPE, "{} is no type of code", int{type});
    return refuse(ACL_UNSUPPORTED, "type {} is a form of AMDIL, HSAIL text, SPIR or RenderScript", int{type});
  }
}

void Contents::insert(aclSections id, std::string_view symbol, Bytes bytes) {
  Piece piece{std::string(symbol), allocator.copy(bytes)};
  Section& section = sections_[id];
  auto known =
      symbol.empty() ? section.pieces.end() : std::ranges::find(section.pieces, symbol, &Piece::symbol);
  (known == section.pieces.end() ? section.pieces.emplace_back() : *known) = std::move(piece);
  section.joined = {};
}

void Contents::replace(aclSections id, Bytes bytes) {
  Section section{.pieces = {{"", allocator.copy(bytes)}}};
  sections_[id] = std::move(section);
}

bool Contents::remove(aclSections id) { return sections_.erase(id); }

void Contents::remove(aclSections id, std::string_view symbol) {
  Section& section = sections_[id];
  std::erase_if(section.pieces, [&](const Piece& piece) { return piece.symbol == symbol; });
  section.joined = {};
  if (section.pieces.empty()) remove(id);
}

std::span<const Contents::Piece> Contents::pieces(aclSections id) const {
  auto found = sections_.find(id);
  return found == sections_.end() ? std::span<const Piece>() : found->second.pieces;
}

Result<Bytes> Contents::symbol(aclSections id, std::string_view name) const {
  for (const Piece& piece : pieces(id))
    if (!name.empty() && piece.symbol == name) return piece.block.bytes();
  return decline(ACL_ELF_ERROR, "section {} has no symbol '{}'", section_name(id), name);
}

Result<Bytes> Contents::section(aclSections id) const {
  if (!has(id)) return decline(ACL_ELF_ERROR, "the binary has no section {}", section_name(id));
  const Section& section = sections_.at(id);
  if (section.pieces.size() == 1) return section.pieces.front().block.bytes();
  if (!section.joined.memory) {
    std::string all;
    for (const Piece& piece : section.pieces) all += text_of(piece.block.bytes());
    section.joined = allocator.copy(bytes_of(all));
  }
  return section.joined.bytes();
}

Result<Blob> Contents::write(const aclTargetInfo& target, const aclDevCaps& caps) const {
  Writer writer;
  for (const auto& [id, held] : sections_) {
    for (uint64_t offset = 0; const auto& [symbol, block] : held.pieces) {
      if (!symbol.empty()) writer.add_symbol(symbol, offset, block.size);
      offset += block.size;
    }
    writer.add_section(writer.add_name(section_name(id)), SHT_PROGBITS, TRY(section(id)));
  }
  Blob file = writer.finish({.bif_version = version,
                             .architecture = target.arch_id,
                             .chip = target.chip_id,
                             .capabilities = std::to_array(caps.flags)});
  if (file.size() <= max_container_bytes) return file;
  return fail(Errc::invalid_code, "the binary has {} bytes; the limit is {}", file.size(),
              max_container_bytes);
}

Result<Contents> Contents::read(Bytes bytes) {
  const ElfFile file = TRY(ElfFile::read(bytes));
  const std::vector<ElfFile::Symbol> symbols = file.symbols(SHT_SYMTAB);
  Contents contents;
  for (size_t index = 0; index < file.sections.size(); ++index) {
    const ElfFile::Section& section = file.sections[index];
    const auto* name =
        std::ranges::find_if(section_names, [&](const char* it) { return it && it == section.name; });
    if (name == std::end(section_names)) continue;
    std::vector<Piece>& pieces = contents.sections_[static_cast<aclSections>(name - section_names)].pieces;
    if (!pieces.empty()) return fail(Errc::invalid_code, "the binary has section {} twice", section.name);
    uint64_t end = 0;
    auto add = [&](std::string_view symbol, uint64_t size) {
      if (size || !symbol.empty())
        pieces.push_back({std::string(symbol), contents.allocator.copy(section.contents.subspan(end, size))});
      end += size;
    };
    for (const ElfFile::Symbol& symbol : symbols) {
      if (symbol.st_shndx != index) continue;
      if (symbol.st_value < end || !part_of(section.contents, symbol.st_value, symbol.st_size))
        return fail(Errc::invalid_code, "symbol '{}' is out of order or outside its section", symbol.name);
      add("", symbol.st_value - end);
      add(symbol.name, symbol.st_size);
    }
    add("", section.contents.size() - end);
  }
  std::erase_if(contents.sections_, [](const auto& entry) { return entry.second.pieces.empty(); });
  return contents;
}

}  // namespace tercel::acl
