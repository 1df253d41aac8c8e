// Compiles, links, exports and classifies programs.

#include <fmt/format.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/Constants.h>
#include <llvm/Linker/Linker.h>

#include "compiler/builtins/printf.h"
#include "compiler/container/bundle.h"
#include "compiler/container/code_object.h"
#include "compiler/front/opencl/assembler.h"
#include "compiler/front/opencl/front_end.h"
#include "compiler/front/opencl/opencl.h"
#include "compiler/link/device_libraries.h"
#include "compiler/link/executable.h"
#include "compiler/link/stored.h"

namespace tercel::opencl {
namespace {

using namespace llvm;

constexpr const char* group_size_attribute = "amdgpu-flat-work-group-size";
constexpr uint64_t max_group_size = 1024;

Result<std::unique_ptr<Module>> read_object(Context& context, Bytes binary, std::string_view arch) {
  std::optional<linking::Stored> stored = TRY(linking::unseal(binary));
  if (!stored || (stored->form != linking::Form::object && stored->form != linking::Form::library))
    return fail(Errc::invalid_code, "an input is not a compiled object or a library");
  auto module = TRY(checked(parseBitcodeFile(buffer_of(stored->payload), context), Errc::invalid_code,
                            "an input's bitcode is damaged"));
  auto* flag = dyn_cast_or_null<MDString>(module->getModuleFlag(arch_flag));
  if (std::string_view made_for = flag ? flag->getString() : "no target"; made_for != arch)
    return fail(Errc::no_code_for_target, "an input was compiled for {}, not for {}", made_for, arch);
  return module;
}

// Clang allows groups of 256 by default, and does not check a required size.
Status set_group_limit(Function& function) {
  function.removeFnAttr(group_size_attribute);
  if (function.getCallingConv() != CallingConv::AMDGPU_KERNEL) return {};
  uint64_t low = 1, high = max_group_size;
  if (MDNode* required = function.getMetadata("reqd_work_group_size")) {
    for (const MDOperand& size : required->operands())
      low = SaturatingMultiply(low, mdconst::extract<ConstantInt>(size)->getZExtValue());
    if (low > max_group_size)
      return fail(Errc::compile_failed, "kernel {} requires groups of {} work-items; the limit is {}",
                  function.getName().str(), low, max_group_size);
    high = low;
  }
  function.addFnAttr(group_size_attribute, fmt::format("{},{}", low, high));
  return {};
}

Result<Blob> make_executable(Context& context, Module& program, const Target& target) {
  linking::internalise(program);
  // The runtime counts the program's global variables, the static ones too.
  for (GlobalVariable& variable : program.globals())
    if (variable.getAddressSpace() == global_as && !variable.isDeclaration() &&
        !variable.hasAppendingLinkage()) {
      variable.setLinkage(GlobalValue::ExternalLinkage);
      variable.setVisibility(GlobalValue::ProtectedVisibility);
    }
  TRY(lower_printf(program));
  if (Function* printf = program.getFunction("printf"); printf && printf->use_empty() && printf->empty())
    printf->eraseFromParent();
  TRY(linking::link_whole(context, program, target));
  for (Function& function : program)
    if (!function.isDeclaration()) TRY(set_group_limit(function));
  return linking::seal({linking::Form::outline, TRY(linking::make_outline(context, program, target.name))});
}

// `program` is the compiled source, or null.
Result<Blob> link(Context& context, std::unique_ptr<Module> program, const BuildRequest& request,
                  const Target& target) {
  for (Bytes binary : request.objects) {
    std::unique_ptr<Module> module = TRY(read_object(context, binary, request.arch));
    if (!program)
      program = std::move(module);
    else
      Linker::linkModules(*program, std::move(module));
    TRY(context.take_errors());
  }
  if (request.output == BinaryKind::executable) return make_executable(context, *program, target);
  return linking::seal({request.output == BinaryKind::object ? linking::Form::object : linking::Form::library,
                        linking::write_bitcode(*program)});
}

}  // namespace

Result<BuildResult> build(const BuildRequest& request) {
  using enum BuildResult::Outcome;
  const Target* target = find_target(request.arch);
  if (!target) return fail(Errc::invalid_argument, "there is no target '{}'", request.arch);
  auto line_for = [](const tercel::Error& error) { return fmt::format("error: {}\n", error.message); };
  Result<Options> options = parse_options(request);
  if (!options) return BuildResult{.outcome = bad_options, .log = line_for(options.error())};

  if (options->is_assembly) return assemble(request, *options);

  BuildResult result{.outcome = failed};
  Context context;
  std::unique_ptr<Module> program;
  if (!request.source.empty() || request.objects.empty()) {
    program = compile(context, request, *options, result);
    if (!program) return result;
  }
  Result<Blob> binary = link(context, std::move(program), request, *target);
  // A fault in the installation is no property of the request, so it must not be cached as its result.
  if (!binary && binary.error().kind == Errc::system) return Failure(binary.error());
  if (binary) {
    result.outcome = built;
    result.binary = std::move(*binary);
  } else {
    result.log += line_for(binary.error());
  }
  return result;
}

Result<Blob> export_binary(Bytes binary) {
  std::optional<linking::Stored> stored = TRY(linking::unseal(binary));
  if (!stored || stored->form != linking::Form::outline) return to_blob(binary);
  return linking::seal({linking::Form::executable, TRY(linking::fill_outline(stored->payload))});
}

Result<BinaryKind> classify(Bytes binary) {
  std::optional<linking::Stored> stored = TRY(linking::unseal(binary));
  if (stored && stored->form == linking::Form::object) return BinaryKind::object;
  if (stored && stored->form == linking::Form::library) return BinaryKind::library;
  // A bundle's entries are checked when one is chosen.
  if (is_bundle(binary))
    TRY(read_bundle(binary));
  else
    TRY(read_code_object({binary}));
  return BinaryKind::executable;
}

}  // namespace tercel::opencl
