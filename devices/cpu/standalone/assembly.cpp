// Writes a program's host code as an assembly file that needs no Tercel to run. docs/acl.md has its symbols.

#include "compiler/toolchain/toolchain.h"
#include "core/base/reading.h"
#include "core/base/serialize.h"
#include "devices/cpu/standalone/kernel.h"

extern "C" const char standalone_runner[];

namespace tercel {
namespace {

using namespace cpu;

// The 64-bit words to be replaced by expressions, by their offsets.
using Words = std::map<uint64_t, std::string>;

std::string data_for(Bytes bytes, const Words& words) {
  constexpr size_t line_bytes = 32;
  std::string text;
  for (size_t at = 0; at < bytes.size();) {
    auto word = words.lower_bound(at);
    if (word != words.end() && word->first == at) {
      text += fmt::format("  .quad {}\n", word->second);
      at += sizeof(uint64_t);
      continue;
    }
    text += "  .byte ";
    for (size_t end = std::min(at + line_bytes, word == words.end() ? bytes.size() : word->first);
         at < std::min(end, bytes.size()); ++at)
      text += fmt::format("{},", std::to_integer<int>(bytes[at]));
    text.back() = '\n';
  }
  return text;
}

std::string symbol_for(std::string_view name, std::string_view type, std::string_view place, uint64_t size) {
  return fmt::format("  .globl {0:?}\n  .set {0:?}, {2}\n  .type {0:?}, @{1}\n  .size {0:?}, {3}\n", name,
                     type, place, size);
}

std::string image_for(const ProgramInfo& program) {
  Words words;
  for (uint64_t offset : program.relocations)
    words[offset] = fmt::format(".Limage + {}", read_at<int64_t>(program.initial_bytes, offset).value_or(0));
  std::string text =
      fmt::format("  .data\n  .balign 4096\n.Limage:\n{}  .zero {}\n", data_for(program.initial_bytes, words),
                  program.image_bytes - program.initial_bytes.size());
  for (const VariableInfo& variable : program.variables)
    text += symbol_for(variable.name, "object", fmt::format(".Limage + {}", variable.offset), variable.size);
  return text;
}

std::string text_for(const KernelInfo& kernel, const KernelCode& code, size_t index) {
  constexpr uint64_t stub_bytes = 12;
  Words imports;
  for (const KernelCode::Import& import : code.imports) imports[import.offset] = import.name;
  const std::string entry = fmt::format(".Lcode{} + {}", index, code.entry);
  std::string text = fmt::format(
      "  .text\n.Lstub{0}:\n  lea .Lkernel{0}(%rip), %r8\n  {{disp32}} jmp tercel_run_kernel\n"
      "  .balign 64\n.Lcode{0}:\n{1}",
      index, data_for(code.bytes, imports));
  text += symbol_for(fmt::format("__OpenCL_{}_stub", kernel.name), "function", fmt::format(".Lstub{}", index),
                     stub_bytes);
  text += symbol_for(fmt::format("__OpenCL_{}_kernel", kernel.name), "function", entry,
                     code.bytes.size() - code.entry);

  // A StandaloneKernel and its arguments.
  auto [x, y, z] = kernel.required_group;
  const uint64_t hidden_offset =
      kernel.hidden_arguments.empty() ? kernel.kernarg_bytes : kernel.hidden_arguments.front().offset;
  text += fmt::format(
      "  .data\n  .balign 8\n.Lkernel{}:\n  .quad {}, .Limage, {}, {:d}, {}, {}, {}, {}, {}, {}, {:d}, {}, "
      "{}\n",
      index, entry, code.lanes, code.has_barrier || code.polls, kernel.max_group_size, kernel.group_bytes,
      kernel.kernarg_bytes, x, y, z, kernel.uniform_groups, hidden_offset, kernel.arguments.size());
  for (const ArgumentInfo& argument : kernel.arguments)
    text += fmt::format("  .quad {}, {}, {}\n", argument.offset, argument.size,
                        argument.kind == "dynamic_shared_pointer" ? std::max(argument.pointee_align, 1U) : 0);
  return text;
}

}  // namespace

Result<std::string> steps::host_assembly(Bytes code_object, std::string_view level) {
  const CodeSource source{.container = code_object, .digest = CacheKey().add(code_object)};
  const ProgramInfo program = TRY(compiler().describe(source));
  if (program.code_object_version < 5 || !program.printf_formats.empty() || !program.imports.empty())
    return fail(Errc::not_supported,
                "host code cannot have printf, undefined variables or a code object version under 5");
  std::string text = standalone_runner + image_for(program);
  for (size_t index = 0; const KernelInfo& kernel : program.kernels) {
    Blob code = TRY(compiler().generate({.source = source,
                                         .kernel = kernel.name,
                                         .device_kind = "cpu",
                                         .code_target = level,
                                         .variant = Variant{.row_unit = 1, .size_unit = 1}.encode()}));
    text += text_for(kernel, from_bytes<KernelCode>(code), index++);
  }
  return text;
}

}  // namespace tercel
