// Questions about code objects, bundles and bitcode: targets, symbols, addresses and instructions.

#include <algorithm>

#include "comgr-shim/comgr/data.h"
#include "core/base/reading.h"
#include "core/formats/bundle.h"
#include "core/program/program.h"
#include "core/program/toolchain.h"

namespace tercel::comgr {

using PrintText = void (*)(const char* text, void* user_data);

struct DisassemblyInfo {
  static constexpr std::string_view noun = "disassembly info object";

  Disassembler disassemble;
  uint64_t (*read)(uint64_t address, char* to, uint64_t size, void* user_data);
  PrintText print;
  void (*annotate)(uint64_t address, void* user_data);
  std::mutex mutex;
};

struct SymbolizerInfo {
  static constexpr std::string_view noun = "symbolizer info object";

  Symbolizer symbolize;
  PrintText print;
  std::mutex mutex;
};

namespace {

using enum DataKind;

constexpr std::string_view name_expression_prefix = "__amdgcn_name_expr_";

// An executable shows only its dynamic symbols.
Result<std::vector<Symbol>> symbols_in(const Data& data) {
  Result<ElfFile> file = ElfFile::read(data.bytes);
  if (!file) return fail(Errc::compile_failed, "{}", file.error().message);
  std::vector<Symbol> symbols;
  for (const ElfFile::Symbol& symbol : file->symbols(data.kind == executable ? SHT_DYNSYM : SHT_SYMTAB))
    symbols.push_back({symbol, std::string(symbol.name)});
  if (!symbols.empty()) symbols.erase(symbols.begin());
  return symbols;
}

Status describe(const Symbol& symbol, SymbolQuery query, void* value) {
  constexpr int kernel_type = STT_LOOS, unknown_type = -1;
  const int type = ELF64_ST_TYPE(symbol.entry.st_info);
  switch (query) {
  case SymbolQuery::name_length: return put(static_cast<size_t*>(value), symbol.name.size());
  case SymbolQuery::name: std::memcpy(value, symbol.name.c_str(), symbol.name.size() + 1); return {};
  case SymbolQuery::type:
    return put(static_cast<int*>(value), type <= STT_COMMON || type == kernel_type ? type : unknown_type);
  case SymbolQuery::size: return put(static_cast<uint64_t*>(value), symbol.entry.st_size);
  case SymbolQuery::is_undefined: return put(static_cast<bool*>(value), symbol.entry.st_shndx == SHN_UNDEF);
  case SymbolQuery::value: return put(static_cast<uint64_t*>(value), symbol.entry.st_value);
  }
  return invalid("a symbol has no attribute {}", std::to_underlying(query));
}

// The segment that is loaded at an address.
Result<Elf64_Phdr> segment_at(const ElfFile& file, uint64_t address) {
  for (const Elf64_Phdr& segment : TRY(file.segments()))
    if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_memsz) return segment;
  return invalid("no segment holds the address {:#x}", address);
}

// hipRTC adds an array for each name expression, of its text and its address. Relocations fill in both.
Result<std::map<std::string, std::string>> name_expressions_in(Bytes code) {
  const ElfFile file = TRY(ElfFile::read(code));
  const std::vector<ElfFile::Symbol> dynamic = file.symbols(SHT_DYNSYM);
  const Bytes table = file.section(".rela.dyn").contents;
  std::map<uint64_t, uint64_t> targets;
  for (size_t at = 0; std::optional row = read_at<Elf64_Rela>(table, at); at += sizeof *row)
    if (size_t index = ELF64_R_SYM(row->r_info); index < dynamic.size())
      targets[row->r_offset] = dynamic[index].st_value + row->r_addend;

  std::vector<ElfFile::Symbol> symbols = dynamic;
  std::ranges::copy(file.symbols(SHT_SYMTAB), std::back_inserter(symbols));
  std::map<std::string, std::string> names;
  for (const ElfFile::Symbol& array : symbols) {
    auto text = targets.find(array.st_value), address = targets.find(array.st_value + sizeof(uint64_t));
    if (!array.name.contains(name_expression_prefix) || array.st_size != 2 * sizeof(uint64_t) ||
        text == targets.end() || address == targets.end())
      continue;
    const Elf64_Phdr segment = TRY(segment_at(file, text->second));
    if (auto named = std::ranges::find(symbols, address->second, &Elf64_Sym::st_value);
        named != symbols.end())
      names.emplace(string_at(code, text->second - segment.p_vaddr + segment.p_offset), named->name);
  }
  return names;
}

Result<std::vector<BundlePlace>> places_in(const Data& data) {
  if (data.kind != executable && is_compressed_bundle(data.bytes))
    return invalid("the entries of a compressed bundle have no offsets; unbundle it");
  if (data.kind == executable || (data.kind == bytes && !is_bundle(data.bytes)))
    return std::vector{BundlePlace{TRY(TargetId::of_code_object(data.bytes)).text(), 0, data.bytes.size()}};
  Result<std::vector<BundlePlace>> entries = read_places(data.bytes);
  if (!entries && is_bundle(data.bytes)) entries.error().kind = Errc::compile_failed;
  return entries;
}

}  // namespace

extern "C" {

Code amd_comgr_get_data_isa_name(Handle<Data> data, size_t* size, char* name) {
  return entry(__func__, [&]() -> Status {
    const TargetId id = TRY(TargetId::of_code_object(TRY(lookup(data, {relocatable, executable}))->bytes));
    const std::string text = std::string(isa_prefix) + id.text();
    TRY(put_text(text, size, name));
    return put(size, text.size() + 1);
  });
}

Code amd_comgr_lookup_code_object(Handle<Data> handle, CodeObjectQuery* queries, size_t count) {
  return entry(__func__, [&]() -> Status {
    TRY(require(queries, "the list"));
    const Ref<Data> data = TRY(lookup(handle, {fat_binary, bytes, executable}));
    const std::vector<BundlePlace> entries = TRY(places_in(*data));
    for (CodeObjectQuery& query : std::span(queries, count)) {
      const Result<TargetId> device = parse_isa(query.isa);
      auto found = std::ranges::find_if(entries, [&](const BundlePlace& held) {
        Result<TargetId> needs = TargetId::parse(held.target);
        return device && needs && needs->runs_on(*device);
      });
      query.offset = found == entries.end() ? 0 : found->offset;
      query.size = found == entries.end() ? 0 : found->size;
    }
    return {};
  });
}

Code amd_comgr_map_elf_virtual_address_to_code_object_offset(Handle<Data> handle, uint64_t address,
                                                             uint64_t* offset, uint64_t* size,
                                                             bool* has_no_bits) {
  return entry(__func__, [&]() -> Status {
    const Ref<Data> data = TRY(lookup(handle, {executable}));
    const Elf64_Phdr segment = TRY(segment_at(TRY(ElfFile::read(data->bytes)), address));
    const uint64_t inside = address - segment.p_vaddr;
    TRY(put(offset, segment.p_offset + inside));
    TRY(put(size, (inside < segment.p_filesz ? segment.p_filesz : segment.p_memsz) - inside));
    return put(has_no_bits, inside >= segment.p_filesz);
  });
}

Code amd_comgr_iterate_symbols(Handle<Data> data, Code (*visit)(Handle<Symbol>, void*), void* user_data) {
  return entry(__func__, [&]() -> Status {
    if (!visit) return invalid("the callback is null");
    for (Symbol& symbol : TRY(symbols_in(*TRY(lookup(data, {relocatable, executable})))))
      visit(Loan(std::move(symbol)).handle, user_data);
    return {};
  });
}

Code amd_comgr_symbol_lookup(Handle<Data> handle, const char* name, Handle<Symbol>* result) {
  return entry(__func__, [&]() -> Status {
    TRY(require(name, "the name"));
    const Ref<Data> data = TRY(lookup(handle, {relocatable, executable}));
    const std::vector<Symbol> symbols = TRY(symbols_in(*data));
    auto found = std::ranges::find(symbols, name, &Symbol::name);
    if (found == symbols.end()) return fail(Errc::not_found, "there is no symbol '{}'", name);
    std::lock_guard lock(data->mutex);
    return put(result, data->symbols.try_emplace(name, *found).first->second.handle);
  });
}

Code amd_comgr_symbol_get_info(Handle<Symbol> symbol, SymbolQuery query, void* value) {
  return entry(__func__, [&]() -> Status {
    TRY(require(value, "the result pointer"));
    return describe(*TRY(lookup(symbol)), query, value);
  });
}

Code amd_comgr_demangle_symbol_name(Handle<Data> mangled, Handle<Data>* result) {
  return entry(__func__, [&]() -> Status {
    TRY(require(result, "the result pointer"));
    std::string plain = demangled(TRY(lookup(mangled, {bytes}))->file().text);
    return put(result, hold(std::make_shared<Data>(bytes, std::nullopt, std::move(plain))));
  });
}

Code amd_comgr_populate_mangled_names(Handle<Data> handle, size_t* count) {
  return entry(__func__, [&]() -> Status {
    const Ref<Data> data = TRY(lookup(handle, {bitcode, executable}));
    std::vector<std::string> names;
    if (data->kind == bitcode)
      for (const BitcodeSymbol& symbol : TRY(toolchain().bitcode_symbols(data->bytes)))
        names.push_back(symbol.name);
    else
      for (const Symbol& symbol : TRY(symbols_in(*data))) names.push_back(symbol.name);
    std::lock_guard lock(data->mutex);
    data->mangled_names = std::move(names);
    return put(count, data->mangled_names.size());
  });
}

Code amd_comgr_get_mangled_name(Handle<Data> handle, size_t index, size_t* size, char* name) {
  return entry(__func__, [&]() -> Status {
    const Ref<Data> data = TRY(lookup(handle, {bitcode, executable}));
    std::lock_guard lock(data->mutex);
    if (index < data->mangled_names.size()) return put_text(data->mangled_names[index], size, name);
    return fail(Errc::not_found, "{} names have been populated, so none has index {}",
                data->mangled_names.size(), index);
  });
}

Code amd_comgr_populate_name_expression_map(Handle<Data> handle, size_t* count) {
  return entry(__func__, [&]() -> Status {
    const Ref<Data> data = TRY(lookup(handle, {bitcode, executable}));
    std::map<std::string, std::string> names;
    if (data->kind == executable)
      names = TRY(name_expressions_in(data->bytes));
    else
      for (const BitcodeSymbol& symbol : TRY(toolchain().bitcode_symbols(data->bytes)))
        if (symbol.name.contains(name_expression_prefix) && !symbol.referent.empty())
          names[symbol.text] = symbol.referent;
    std::lock_guard lock(data->mutex);
    data->name_expressions = std::move(names);
    return put(count, data->name_expressions.size());
  });
}

Code amd_comgr_map_name_expression_to_symbol_name(Handle<Data> handle, size_t* size, const char* expression,
                                                  char* name) {
  return entry(__func__, [&]() -> Status {
    TRY(require(expression, "the name expression"));
    const Ref<Data> data = TRY(lookup(handle, {bitcode, executable}));
    std::lock_guard lock(data->mutex);
    auto found = data->name_expressions.find(expression);
    if (found == data->name_expressions.end()) return invalid("there is no name expression '{}'", expression);
    return put_text(found->second, size, name);
  });
}

Code amd_comgr_create_disassembly_info(const char* isa, decltype(DisassemblyInfo::read) read, PrintText print,
                                       decltype(DisassemblyInfo::annotate) annotate,
                                       Handle<DisassemblyInfo>* result) {
  return entry(__func__, [&]() -> Status {
    if (!read || !print || !annotate) return invalid("a callback is null");
    Disassembler disassemble = TRY(toolchain().disassembler(TRY(parse_isa(isa)).text()));
    return publish(result, std::make_shared<DisassemblyInfo>(std::move(disassemble), read, print, annotate));
  });
}

Code amd_comgr_destroy_disassembly_info(Handle<DisassemblyInfo> info) {
  return entry(__func__, [&] { return retire(info); });
}

Code amd_comgr_disassemble_instruction(Handle<DisassemblyInfo> handle, uint64_t address, void* user_data,
                                       uint64_t* size) {
  return entry(__func__, [&]() -> Status {
    TRY(put(size, 0));
    const Ref<DisassemblyInfo> info = TRY(lookup(handle));
    std::array<char, 20> code{};  // the longest instruction
    const uint64_t length = info->read(address, code.data(), code.size(), user_data);
    if (length > code.size())
      return fail(Errc::system, "the callback read {} bytes, and was asked for {}", length, code.size());
    std::unique_lock lock(info->mutex);
    Result<MachineInstruction> instruction = info->disassemble(bytes_of({code.data(), length}), address);
    lock.unlock();
    if (!instruction) return fail(Errc::not_found, "{}", instruction.error().message);
    *size = instruction->size;
    info->print(instruction->text.c_str(), user_data);
    if (std::optional<uint64_t> target = instruction->branch_target) info->annotate(*target, user_data);
    return {};
  });
}

Code amd_comgr_create_symbolizer_info(Handle<Data> data, PrintText print, Handle<SymbolizerInfo>* result) {
  return entry(__func__, [&]() -> Status {
    if (!print) return invalid("the callback is null");
    Symbolizer symbolize =
        TRY(toolchain().symbolizer(TRY(lookup(data, {relocatable, executable, bytes}))->bytes));
    return publish(result, std::make_shared<SymbolizerInfo>(std::move(symbolize), print));
  });
}

Code amd_comgr_destroy_symbolizer_info(Handle<SymbolizerInfo> info) {
  return entry(__func__, [&] { return retire(info); });
}

Code amd_comgr_symbolize(Handle<SymbolizerInfo> handle, uint64_t address, bool is_code, void* user_data) {
  return entry(__func__, [&]() -> Status {
    const Ref<SymbolizerInfo> info = TRY(lookup(handle));
    std::unique_lock lock(info->mutex);
    const std::string text = TRY(info->symbolize(address, is_code));
    lock.unlock();
    info->print(text.c_str(), user_data);
    return {};
  });
}

}  // extern "C"

}  // namespace tercel::comgr
