#include "compiler/front/brig/module.h"

#include <algorithm>
#include <optional>

namespace tercel::brig {
namespace {

constexpr size_t max_name_bytes = 1024;

template <class T>
T read(Bytes bytes, uint64_t offset) {
  if (offset > bytes.size() || bytes.size() - offset < sizeof(T))
    refuse("offset {} is outside its {} bytes", offset, bytes.size());
  T value;
  std::memcpy(&value, bytes.data() + offset, sizeof value);
  return value;
}

Bytes slice(Bytes bytes, uint64_t offset, uint64_t size) {
  if (offset > bytes.size() || size > bytes.size() - offset)
    refuse("{} bytes at offset {} run past the end at {}", size, offset, bytes.size());
  return bytes.subspan(offset, size);
}

uint64_t alignment_of(uint8_t code) {
  if (code > 9) refuse("there is no alignment {}", code);
  return code ? uint64_t{1} << (code - 1) : 1;
}

uint64_t max_bytes(Segment segment) {
  switch (segment) {
  case Segment::global:
  case Segment::readonly: return uint64_t{1} << 32;
  case Segment::kernarg:
  case Segment::group: return 64 << 10;
  case Segment::priv:
  case Segment::spill:
  case Segment::arg: return 256 << 10;
  default: refuse("a variable cannot be in segment {}", std::to_underlying(segment));
  }
}

}  // namespace

unsigned Type::element_bits() const {
  constexpr uint8_t widths[] = {0, 8, 16, 32, 64, 8,   16, 32, 64, 16, 32, 64,
                                1, 8, 16, 32, 64, 128, 64, 64, 64, 64, 32, 64};
  if (base() == 0 || base() >= std::size(widths) ||
      (is_packed() && (element_class() == raw || widths[base()] >= bits())))
    refuse("there is no type {:#x}", code);
  return widths[base()];
}

const Entry& Entry::expect(Kind wanted) const {
  if (kind != wanted)
    refuse("the record at {} is of kind {:#x}, not {:#x}", offset, std::to_underlying(kind),
           std::to_underlying(wanted));
  return *this;
}

Module::Module(Bytes bytes) {
  struct Header {
    std::array<char, 8> magic;
    uint32_t major, minor;
    uint64_t size;
    std::array<uint8_t, 68> hash_and_reserved;
    uint32_t section_count;
    uint64_t section_index;
  };
  struct Directive {
    uint32_t name, major, minor;
    uint8_t profile, model, rounding;
  };
  auto header = read<Header>(bytes, 0);
  if (header.section_count < 3) refuse("it has {} sections, and needs 3", header.section_count);
  for (auto offsets = read<std::array<uint64_t, 3>>(bytes, header.section_index);
       auto [section, offset] :
       {std::pair{&data_, offsets[0]}, {&code_, offsets[1]}, {&operands_, offsets[2]}})
    *section = slice(bytes, offset, read<uint64_t>(bytes, offset));

  std::optional<Directive> directive;
  for (uint32_t offset = read<uint32_t>(code_, 8); offset < code_.size();) {
    Entry entry = code(offset);
    if (entry.kind == Kind::module) directive = entry.as<Directive>();
    if (entry.is_routine() || entry.is_variable()) symbols.push_back(entry);
    offset = entry.is_routine() || entry.kind == Kind::signature ? routine(entry).end : entry.end();
  }
  if (!directive) refuse("it has no module directive");
  if (header.major != 1 || header.minor != 0 || directive->major != 1 || directive->minor != 0)
    refuse<FinalizeResult::Outcome::incompatible>("it is BRIG {}.{} for HSAIL {}.{}; Tercel reads 1.0",
                                                  header.major, header.minor, directive->major,
                                                  directive->minor);
  name = identifier(directive->name);
  full_profile = directive->profile;
  large_model = directive->model;
  using enum FinalizeRequest::Rounding;
  rounding = directive->rounding == 2 ? nearest : directive->rounding == 3 ? zero : unspecified;
}

Entry Module::entry_in(Bytes section, uint32_t offset) {
  auto [size, kind] = read<std::array<uint16_t, 2>>(section, offset);
  if (size < 4) refuse("the record at {} has {} bytes", offset, size);
  return {static_cast<Kind>(kind), offset, slice(section, offset, size)};
}

Bytes Module::data(uint32_t offset) const {
  return offset ? slice(data_, uint64_t{offset} + 4, read<uint32_t>(data_, offset)) : Bytes();
}

std::vector<Entry> Module::list_in(Bytes section, uint32_t offset) const {
  Bytes list = data(offset);
  std::vector<Entry> entries;
  for (size_t next = 0; next < list.size(); next += 4)
    entries.push_back(entry_in(section, read<uint32_t>(list, next)));
  return entries;
}

uint64_t Module::number(const Entry& operand) const {
  Blob bytes = to_blob(constant(operand));
  bytes.resize(sizeof(uint64_t));
  return read<uint64_t>(bytes, 0);
}

std::string Module::identifier(uint32_t offset) const {
  std::string_view text = text_of(data(offset));
  if (text.size() > max_name_bytes)
    refuse("a name has {} bytes; the limit is {}", text.size(), max_name_bytes);
  if (!std::ranges::all_of(text, [](char c) { return c > ' ' && c <= '~'; }))
    refuse("the name at {} is no identifier", offset);
  return std::string(text);
}

Declaration Module::declaration(const Entry& entry) const {
  constexpr uint8_t program_linkage = 1, module_linkage = 2;
  auto [modifier, linkage] = entry.as<std::array<uint8_t, 2>>(entry.kind == Kind::fbarrier ? 4 : 20);
  std::string own = identifier(entry.as<uint32_t>());
  bool is_top_level = (linkage == program_linkage || linkage == module_linkage) && own.starts_with('&');
  return {linkage == module_linkage ? fmt::format("{}::{}", name, own) : own, (modifier & 1) != 0,
          is_top_level};
}

Variable Module::variable(const Entry& entry) const {
  struct Fields {
    uint32_t name, initializer;
    Type type;
    Segment segment;
    uint8_t alignment;
    uint32_t count, count_high;
    uint8_t modifier, linkage, allocation;
  };
  constexpr uint16_t array_bit = 128;
  constexpr uint8_t program_allocation = 1;
  Declaration common = declaration(entry);
  if (entry.kind == Kind::fbarrier) return {common, u64, Segment::group, 8, 8};
  auto fields = entry.expect(Kind::variable).as<Fields>();
  uint64_t element = divide_up(fields.type.bits(), 8);
  uint64_t count = fields.type.code & array_bit ? uint64_t{fields.count_high} << 32 | fields.count : 1;
  if (uint64_t limit = max_bytes(fields.segment); count > limit / element)
    refuse("{} has {} elements of {} bytes; the limit in its segment is {} bytes", common.name, count,
           element, limit);
  return {common,
          fields.type,
          fields.segment,
          count * element,
          std::max(element, alignment_of(fields.alignment)),
          fields.allocation == program_allocation,
          fields.initializer};
}

Routine Module::routine(const Entry& entry) const {
  struct Fields {
    uint32_t name;
    uint16_t outputs, inputs;
    uint32_t first_input, first_statement, end;
  };
  auto fields = entry.as<Fields>();
  Routine routine{declaration(entry), entry.kind == Kind::kernel};
  for (routine.end = entry.end(); routine.end < fields.end;) {
    auto& list = routine.outputs.size() < fields.outputs ? routine.outputs
                 : routine.inputs.size() < fields.inputs ? routine.inputs
                                                         : routine.body;
    routine.end = list.emplace_back(code(routine.end)).end();
  }
  if (routine.end != fields.end) refuse("{} ends at {}, not at {}", routine.name, routine.end, fields.end);
  return routine;
}

Instruction Module::instruction(const Entry& entry) const {
  struct Common {
    uint16_t opcode;
    Type type;
    uint32_t operands;
  };
  // By kind, a letter for each byte after the common fields. 't' is the first of the source type's two.
  constexpr std::string_view formats[] = {
      "g",  "gocp", "", "", "t.fpk", "t.fr", "..t.p", "t",    "ga",
      "oc", "frk",  "", "", "go",    "g",    "t.g",   "..op", "t",
  };
  auto [opcode, type, operands] = entry.as<Common>();
  Instruction it{.opcode = opcode, .type = type, .operands = operand_list(operands)};
  size_t format = std::to_underlying(entry.kind) - std::to_underlying(Kind::first_instruction);
  if (format >= std::size(formats)) refuse("the record at {} is no instruction", entry.offset);
  for (size_t place = sizeof(Common); char field : formats[format]) {
    auto byte = entry.as<uint8_t>(place++);
    switch (field) {
    case 'a': it.alignment = std::min<uint64_t>(alignment_of(byte), 16); break;
    case 'c': it.scope = byte; break;
    case 'f': it.flush = byte & 1; break;
    case 'g': it.segment = static_cast<Segment>(byte); break;
    case 'k': it.packing = byte; break;
    case 'o': it.order = byte; break;
    case 'p': it.operation = byte; break;
    case 'r': it.rounding = byte; break;
    case 't': it.source_type = entry.as<Type>(place - 1); break;
    default: break;
    }
  }
  return it;
}

Blob Module::initial_value(const Variable& variable) const {
  Entry whole = operand(variable.initializer);
  Blob bytes;
  for (const Entry& part :
       whole.kind == Kind::constant_list ? operand_list(whole.as<uint32_t>(4)) : std::vector{whole}) {
    if (part.kind == Kind::align) {
      bytes.resize(align_up(bytes.size(), alignment_of(part.as<uint8_t>())));
    } else if (part.kind == Kind::bytes) {
      Bytes more = constant(part);
      bytes.insert(bytes.end(), more.begin(), more.end());
    } else {
      refuse<FinalizeResult::Outcome::failed>("{} starts as an image or a sampler, which is not supported",
                                              variable.name);
    }
    if (bytes.size() > variable.size) break;
  }
  if (bytes.size() != variable.size)
    refuse("{} has {} bytes, and its initial value {}", variable.name, variable.size, bytes.size());
  return bytes;
}

}  // namespace tercel::brig
