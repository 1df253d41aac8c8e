#include "comgr-shim/acl/metadata.h"

#include <algorithm>

#include "comgr-shim/acl/record.h"
#include "core/formats/container.h"
#include "core/formats/processor.h"
#include "core/program/toolchain.h"
#include "core/services/printf_format.h"

namespace tercel::acl {
namespace {

constexpr std::string_view kernel_prefix = "__OpenCL_", metadata_suffix = "_metadata";

std::string metadata_symbol(std::string_view kernel) {
  return fmt::format("{}{}{}", kernel_prefix, kernel, metadata_suffix);
}

// What lies between the prefix and `suffix`, or nothing.
std::string_view kernel_in(std::string_view symbol, std::string_view suffix) {
  if (!symbol.starts_with(kernel_prefix)) return {};
  symbol.remove_prefix(kernel_prefix.size());
  return symbol.ends_with(suffix) ? symbol.substr(0, symbol.size() - suffix.size()) : "";
}

std::vector<std::string> kernel_names(const Contents& contents) {
  std::vector<std::string> names;
  for (const Contents::Piece& piece : contents.pieces(aclRODATA))
    if (std::string_view name = kernel_in(piece.symbol, metadata_suffix); !name.empty())
      names.emplace_back(name);
  return names;
}

Result<Record> record_of(const Contents& contents, const char* kernel) {
  return Record::read(TRY(contents.symbol(aclRODATA, metadata_symbol(TRY(kernel_named(contents, kernel))))));
}

void store(Contents& contents, const Record& record) {
  contents.insert(aclRODATA, metadata_symbol(record.name), bytes_of(record.write()));
}

struct Element {
  aclArgDataType type = DATATYPE_struct;
  unsigned bytes = 1;
};

// Any type that is no scalar or vector by name counts as a structure, whose elements are its bytes.
Element element_of(std::string_view type_name) {
  constexpr std::pair<std::string_view, Element> scalars[] = {
      {"char", {DATATYPE_i8, 1}},    {"uchar", {DATATYPE_u8, 1}},   {"short", {DATATYPE_i16, 2}},
      {"ushort", {DATATYPE_u16, 2}}, {"int", {DATATYPE_i32, 4}},    {"uint", {DATATYPE_u32, 4}},
      {"long", {DATATYPE_i64, 8}},   {"ulong", {DATATYPE_u64, 8}},  {"half", {DATATYPE_f16, 2}},
      {"float", {DATATYPE_f32, 4}},  {"double", {DATATYPE_f64, 8}}, {"void", {DATATYPE_opaque, 1}}};
  for (auto [name, element] : scalars)
    if (name == type_name.substr(0, type_name.find_last_not_of("*123468") + 1)) return element;
  return {};
}

aclAccessType access_of(const MetadataNode& argument) {
  const std::string& access = argument[argument[".access"].text.empty() ? ".actual_access" : ".access"].text;
  return access == "read_only" ? ACCESS_TYPE_RO : access == "write_only" ? ACCESS_TYPE_WO : ACCESS_TYPE_RW;
}

Record::Argument argument_for(const MetadataNode& node) {
  Record::Argument argument{.name = node[".name"].text, .type_name = node[".type_name"].text};
  const std::string &kind = node[".value_kind"].text, &space = node[".address_space"].text,
                    &type = argument.type_name;
  const unsigned offset = node[".offset"].number();
  const Element element = element_of(type);
  aclArgData& data = argument.fields;
  data.isConst = node[".is_const"].number();
  if (kind == "by_value") {
    data.type = ARG_TYPE_VALUE;
    data.arg.value = {unsigned(node[".size"].number() / element.bytes), 0, offset, element.type};
  } else if (kind == "image") {
    data.type = ARG_TYPE_IMAGE;
    data.arg.image = {0,
                      0,
                      offset,
                      access_of(node),
                      type.contains("2d"),
                      type.contains("1d"),
                      type.contains("array"),
                      type.contains("buffer")};
  } else if (kind == "sampler") {
    data.type = ARG_TYPE_SAMPLER;
  } else if (kind == "queue") {
    data.type = ARG_TYPE_QUEUE;
    data.arg.queue = {1, 0, offset, DATATYPE_opaque, PTR_MT_GLOBAL};
  } else {
    data.type = ARG_TYPE_POINTER;
    data.arg.pointer = {.numElements = 1,
                        .cbOffset = offset,
                        .align = std::max<unsigned>(node[".pointee_align"].number(), element.bytes),
                        .data = element.type,
                        .memory = space == "local"      ? PTR_MT_LDS
                                  : space == "constant" ? PTR_MT_CONSTANT
                                                        : PTR_MT_GLOBAL,
                        .type = access_of(node),
                        .isVolatile = node[".is_volatile"].number() != 0,
                        .isRestrict = node[".is_restrict"].number() != 0,
                        .isPipe = kind == "pipe"};
  }
  return argument;
}

void copy_sizes(const MetadataNode& list, std::span<size_t, 3> sizes) {
  if (list.items.size() == sizes.size())
    std::ranges::transform(list.items, sizes.begin(), &MetadataNode::number);
}

// A kernel that prints is given all the program's formats.
Record record_for(const MetadataNode& program, const MetadataNode& kernel) {
  Record record{.name = kernel[".name"].text, .vector_type_hint = kernel[".vec_type_hint"].text};
  aclMetadata& fields = record.fields;
  if (const std::vector<MetadataNode>& version = program["amdhsa.version"].items; version.size() == 2)
    std::tie(fields.major, fields.minor) = std::pair(version[0].number(), version[1].number());
  copy_sizes(kernel[".reqd_workgroup_size"], fields.wgs);
  copy_sizes(kernel[".workgroup_size_hint"], fields.wsh);
  fields.mem[RT_MEM_HW_LOCAL] = kernel[".group_segment_fixed_size"].number();
  fields.mem[RT_MEM_HW_PRIVATE] = kernel[".private_segment_fixed_size"].number();
  fields.gpuCaps = RT_64BIT_ABI | (fields.wgs[0] ? RT_WGS : 0);
  for (const MetadataNode& argument : kernel[".args"].items) {
    const std::string& kind = argument[".value_kind"].text;
    if (!kind.starts_with("hidden_")) record.arguments.push_back(argument_for(argument));
    if (kind == "hidden_printf_buffer") fields.gpuCaps |= RT_PRINTF;
  }
  std::vector<std::string> entries;
  std::ranges::transform(program["amdhsa.printf"].items, std::back_inserter(entries), &MetadataNode::text);
  if (fields.gpuCaps & RT_PRINTF)
    for (auto& [id, format] : parse_formats(entries))
      record.formats.push_back({{.ID = id}, std::move(format.argument_bytes), std::move(format.text)});
  return record;
}

// By the kernels' names, in their order.
Result<std::vector<std::pair<std::string, aclKernelStats>>> statistics_of(Bytes code_object) {
  constexpr unsigned register_bytes = 4;
  const Processor& processor = *TRY(TargetId::of_code_object(code_object)).processor;
  const Processor::Limits limits = processor.limits();
  const unsigned max_waves = limits.vector.addressable > 256 ? 8 : processor.version().major < 10 ? 10 : 16;
  const MetadataNode program = TRY(toolchain().metadata(code_object));
  std::vector<std::pair<std::string, aclKernelStats>> all;
  for (const MetadataNode& kernel : program["amdhsa.kernels"].items) {
    auto number = [&](std::string_view key) -> unsigned { return kernel[key].number(); };
    std::array<size_t, 3> required{};
    copy_sizes(kernel[".reqd_workgroup_size"], required);
    const unsigned scratch = number(".private_segment_fixed_size"),
                   vector = std::max(number(".vgpr_count"), 1U);
    all.emplace_back(
        kernel[".name"].text,
        aclKernelStats{.scratchRegs = scratch / register_bytes,
                       .scratchSize = scratch,
                       .availablevgprs = limits.vector.addressable,
                       .availablesgprs = limits.scalar.addressable,
                       .usedvgprs = number(".vgpr_count"),
                       .usedsgprs = number(".sgpr_count"),
                       .availableldssize = limits.local_bytes,
                       .usedldssize = number(".group_segment_fixed_size"),
                       .wavefrontsize = number(".wavefront_size"),
                       .wavefrontpersimd = std::min<unsigned>(
                           max_waves, limits.vector.total / align_up(vector, limits.vector.unit)),
                       .threadsperworkgroup = number(".max_flat_workgroup_size"),
                       .reqdworkgroup_x = unsigned(required[0]),
                       .reqdworkgroup_y = unsigned(required[1]),
                       .reqdworkgroup_z = unsigned(required[2])});
  }
  return all;
}

struct Answer {
  Status bytes(std::string_view value) const {
    if (!place) return put(size, value.size());
    if (*size < value.size())
      return refuse(ACL_ERROR, "the answer has {} bytes, and there is room for {}", value.size(), *size);
    value.copy(place, value.size());
    return {};
  }

  template <class T>
  Status value(const T& it) const {
    return bytes({reinterpret_cast<const char*>(&it), sizeof it});
  }

  // Its size leaves out the terminator, which is written if there is room.
  Status text(std::string_view value) const {
    if (place && *size > value.size()) place[value.size()] = '\0';
    return bytes(value);
  }

  char* place;
  size_t* size;
};

Status query_kernel(const Record& kernel, aclQueryType query, Answer out) {
  const aclMetadata& fields = kernel.fields;
  switch (query) {
  case RT_ABI_VERSION: return out.value(std::array{fields.major, fields.minor, fields.revision});
  case RT_DEVICE_NAME: return out.text(kernel.device);
  case RT_KERNEL_NAME: return out.text(kernel.name);
  case RT_VEC_TYPE_HINT: return out.text(kernel.vector_type_hint);
  case RT_MEM_SIZES: return out.value(fields.mem);
  case RT_GPU_FUNC_CAPS: return out.value(fields.gpuCaps);
  case RT_GPU_FUNC_ID: return out.value(fields.funcID);
  case RT_GPU_DEFAULT_ID: return out.value(fields.gpuRes);
  case RT_WORK_GROUP_SIZE: return out.value(fields.wgs);
  case RT_WORK_GROUP_SIZE_HINT: return out.value(fields.wsh);
  case RT_WORK_REGION_SIZE: return out.value(fields.wrs);
  case RT_DEVICE_ENQUEUE: return out.value(fields.enqueue_kernel);
  case RT_KERNEL_INDEX: return out.value(fields.kernel_index);
  case RT_NUM_KERNEL_HIDDEN_ARGS: return out.value(fields.numHiddenKernelArgs);
  case RT_WAVES_PER_SIMD_HINT: return out.value(fields.wavesPerSimdHint);
  case RT_CPU_BARRIER_NAMES: return out.bytes("");
  case RT_ARGUMENT_ARRAY: return out.bytes(kernel.argument_array(out.place));
  case RT_GPU_PRINTF_ARRAY: return out.bytes(kernel.formats.empty() ? "" : kernel.format_array(out.place));
  default: return refuse(ACL_INVALID_QUERY, "there is no query {}", int{query});
  }
}

Status query_binary(const Contents& contents, aclQueryType query, const char* kernel, Answer out) {
  switch (query) {
  case RT_CONTAINS_LLVMIR: return out.value(contents.has(aclLLVMIR));
  case RT_CONTAINS_OPTIONS: return out.value(contents.has(aclCOMMENT));
  case RT_CONTAINS_BRIG: return out.value(contents.has(aclBRIG));
  case RT_CONTAINS_ISA: return out.value(contents.has(aclTEXT));
  case RT_CONTAINS_SPIR: return out.value(contents.has(aclSPIR));
  case RT_CONTAINS_SPIRV: return out.value(contents.has(aclSPIRV));
  case RT_CONTAINS_HSAIL: return out.value(contents.symbol(aclCODEGEN, "__HSAIL_main_text").has_value());
  case RT_CONTAINS_LOADER_MAP: return out.value(contents.symbol(aclCODEGEN, "__Loader_Map").has_value());
  case RT_KERNEL_NAMES: {
    std::string names;
    for (const std::string& name : kernel_names(contents)) names += name + ' ';
    return out.bytes({names.c_str(), names.empty() ? 0 : names.size() + 1});
  }
  default:
    if (query < 0 || query >= RT_LAST_TYPE)
      return refuse(ACL_INVALID_QUERY, "there is no query {}", int{query});
    return query_kernel(TRY(record_of(contents, kernel)), query, out);
  }
}

Result<std::string> debug_name(const char* name) {
  TRY(require(name, "the argument's name"));
  return fmt::format("_debug_{}", name);
}

}  // namespace

Status describe_kernels(Contents& contents, Bytes code_object, std::string_view device) {
  const MetadataNode program = TRY(toolchain().metadata(code_object));
  forget_kernels(contents);
  for (uint32_t index = 0; const MetadataNode& kernel : program["amdhsa.kernels"].items) {
    Record record = record_for(program, kernel);
    record.device = device;
    record.fields.funcID = record.fields.kernel_index = index++;
    store(contents, record);
  }
  return {};
}

void forget_kernels(Contents& contents) {
  for (const std::string& name : kernel_names(contents)) contents.remove(aclRODATA, metadata_symbol(name));
  contents.remove(aclKSTATS);
}

Result<std::string> kernel_named(const Contents& contents, const char* name) {
  TRY(require(name, "the kernel's name"));
  for (std::string_view plain : {std::string_view(name), kernel_in(name + (*name == '&'), "_kernel")})
    if (contents.symbol(aclRODATA, metadata_symbol(plain))) return std::string(plain);
  return refuse(ACL_ELF_ERROR, "the binary has no kernel '{}'", name);
}

}  // namespace tercel::acl

using namespace tercel;
using namespace tercel::acl;

acl_error aclQueryInfo(aclCompiler* compiler, const aclBinary* binary, aclQueryType query, const char* kernel,
                       void* answer, size_t* size) {
  return entry(__func__, [&]() -> Status {
    TRY(require(size, "the size"));
    return query_binary(TRY(Binary::from(compiler, binary))->contents, query, kernel,
                        {static_cast<char*>(answer), size});
  });
}

// As in AMD's library, this changes what the queries say and not the code.
acl_error aclDbgAddArgument(aclCompiler* compiler, aclBinary* handle, const char* kernel, const char* name,
                            bool by_value) {
  return entry(__func__, [&]() -> Status {
    constexpr unsigned slot_bytes = 16;
    const Ref<Binary> binary = TRY(Binary::from(compiler, handle));
    Record record = TRY(record_of(binary->contents, kernel));
    Record::Argument added{.name = TRY(debug_name(name))};
    if (std::ranges::count(record.arguments, added.name, &Record::Argument::name))
      return refuse(ACL_INVALID_ARG, "kernel {} has the argument {} already", record.name, added.name);
    unsigned offset = 0;
    for (const Record::Argument& argument : record.arguments) {
      const auto& [fields, argument_name, type] = argument;
      if (fields.type == ARG_TYPE_VALUE)
        offset = fields.arg.value.cbOffset + fields.arg.value.numElements * element_of(type).bytes;
      else
        offset = align_up(offset, sizeof(void*)) + sizeof(void*);
    }
    offset = align_up(offset, slot_bytes);
    added.type_name = by_value ? "uint4" : "uint*";
    added.fields.type = by_value ? ARG_TYPE_VALUE : ARG_TYPE_POINTER;
    if (by_value)
      added.fields.arg.value = {4, 0, offset, DATATYPE_u32};
    else
      added.fields.arg.pointer = {1, 0, offset, 0, 4, DATATYPE_u32, PTR_MT_GLOBAL, ACCESS_TYPE_RW};
    record.arguments.push_back(std::move(added));
    store(binary->contents, record);
    return {};
  });
}

acl_error aclDbgRemoveArgument(aclCompiler* compiler, aclBinary* handle, const char* kernel,
                               const char* name) {
  return entry(__func__, [&]() -> Status {
    const Ref<Binary> binary = TRY(Binary::from(compiler, handle));
    Record record = TRY(record_of(binary->contents, kernel));
    const std::string full_name = TRY(debug_name(name));
    if (!std::erase_if(record.arguments, [&](const Record::Argument& it) { return it.name == full_name; }))
      return refuse(ACL_INVALID_ARG, "kernel {} has no argument {}", record.name, full_name);
    store(binary->contents, record);
    return {};
  });
}

acl_error aclInsertKernelStatistics(aclCompiler* compiler, aclBinary* handle) {
  return entry(__func__, [&]() -> Status {
    const Ref<Binary> binary = TRY(Binary::from(compiler, handle));
    if (binary->target().arch_id != aclAMDGCN) return refuse(ACL_UNSUPPORTED, "host code has no statistics");
    for (const auto& [name, statistics] : TRY(statistics_of(TRY(binary->contents.section(aclTEXT)))))
      binary->contents.insert(aclKSTATS, fmt::format("__HSAIL_{}_kernel_statistics", name),
                              std::as_bytes(std::span(&statistics, 1)));
    return {};
  });
}

void aclGetKstatsSI(const void* code_object, aclKernelStatsRef statistics) {
  statistics = entry(__func__, nullptr, [&]() -> Result<aclKernelStats> {
    TRY(require(code_object, "the code object"));
    const auto all = TRY(statistics_of(TRY(find_code(code_object, ""))));
    if (all.empty()) return refuse(ACL_INVALID_BINARY, "the code object has no kernel");
    return all.front().second;
  });
}
