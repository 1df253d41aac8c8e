// The steps that work on LLVM IR.

#include <llvm/AsmParser/Parser.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Support/SourceMgr.h>

#include "compiler/builtins/printf.h"
#include "compiler/front/bitcode/bitcode.h"
#include "compiler/front/hip/build.h"
#include "compiler/front/lifter/lifter.h"
#include "compiler/link/device_libraries.h"
#include "compiler/link/executable.h"
#include "compiler/toolchain/options.h"
#include "compiler/toolchain/toolchain.h"
#include "core/base/words.h"
#include "core/formats/bundle.h"
#include "core/formats/processor.h"

namespace tercel::steps {
namespace {

using namespace llvm;

constexpr const char* libraries_flag = "tercel.device-libraries";
constexpr const char* features_attribute = "target-features";

std::string text_for(const Module& module) {
  std::string text;
  raw_string_ostream(text) << module;
  return text;
}

Status verify(const Module& module) {
  std::string faults;
  if (raw_string_ostream stream(faults); !verifyModule(module, &stream)) return {};
  return fail(Errc::invalid_code, "the IR is not valid: {:.1000}", StringRef(faults).trim().str());
}

// Text that names no target is taken to be for amdgcn.
Result<Blob> bitcode_of_text(const SourceFile& input) {
  Context context;
  SMDiagnostic error;
  auto module = parseAssembly({without_byte_order_mark(input.text), input.name}, error, context);
  if (!module)
    return fail(Errc::invalid_code, "{}:{}:{}: {}", input.name, error.getLineNo(), error.getColumnNo() + 1,
                error.getMessage().str());
  if (module->getTargetTriple().empty()) module->setTargetTriple(Triple("amdgcn-amd-amdhsa"));
  if (module->getTargetTriple().isAMDGCN())
    module->setDataLayout(module->getTargetTriple().computeDataLayout());
  TRY(verify(*module));
  return linking::write_bitcode(*module);
}

Result<std::unique_ptr<Module>> read_inputs(Context& context, std::span<const SourceFile> inputs,
                                            std::string_view target) {
  const SourceFile nothing;
  std::unique_ptr<Module> program;
  for (const SourceFile& input : inputs.empty() ? std::span(&nothing, 1) : inputs) {
    const Bytes bytes = bytes_of(input.text);
    const bool is_text =
        !input.text.starts_with("BC") && !input.text.starts_with("!<arch>") && !is_bundle(bytes);
    const Blob parsed = is_text ? TRY(bitcode_of_text(input)) : Blob();
    TRY(hiprtc::add_input(context, program, is_text ? parsed : bytes, target));
  }
  if (!program) return fail(Errc::invalid_code, "the inputs hold no code");
  TRY(verify(*program));
  program->setDataLayout(program->getTargetTriple().computeDataLayout());
  return program;
}

// The processor that was asked for, or else the one that the kernels were compiled for. Null if there is
// neither.
Result<const Processor*> processor_for(const Module& program, std::string_view target) {
  const Processor* chosen = target.empty() ? nullptr : TRY(TargetId::parse(target)).processor;
  for (const Function& function : program) {
    std::string_view own = function.getFnAttribute("target-cpu").getValueAsString();
    if (own.empty() || function.isDeclaration()) continue;
    if (!chosen) chosen = TRY(TargetId::parse(own)).processor;
    if (own != chosen->name && function.getCallingConv() == CallingConv::AMDGPU_KERNEL)
      return fail(Errc::no_code_for_target, "kernel {} was compiled for {}, not for {}",
                  function.getName().str(), own, chosen->name);
  }
  return chosen;
}

StringRef features_of(const Function& function) {
  return function.getFnAttribute(features_attribute).getValueAsString();
}

// Keeps what the options say in the module, since the device libraries must agree with the code generator,
// which may run much later. What the module says already stands.
Status record_options(Module& program, const StepRequest& request) {
  auto some_have = [&](StringRef feature) {
    return any_of(program, [&](const Function& function) { return features_of(function).contains(feature); });
  };
  auto record = [&](Module::ModFlagBehavior rule, StringRef flag, uint32_t value) {
    if (value && !program.getModuleFlag(flag)) program.addModuleFlag(rule, flag, value);
  };
  record(Module::Max, libraries_flag, request.device_libraries);
  record(Module::Error, version_flag, 100 * TRY(code_object_version(request)));
  record(Module::Max, wave64_flag,
         some_have("+wavefrontsize64") ||
             (has_option(request, "-mwavefrontsize64") && !some_have("+wavefrontsize32")));
  return {};
}

// Callers and callees must agree on these modes.
void spread_modes(Module& program, const StepRequest& request) {
  std::string modes = program.getModuleFlag(wave64_flag) ? ",-wavefrontsize32,+wavefrontsize64" : "";
  if (has_option(request, "-mcumode")) modes += ",+cumode";
  for (Function& function : program)
    if (!modes.empty() && !function.isDeclaration())
      function.addFnAttr(features_attribute, StringRef(features_of(function).str() + modes).ltrim(','));
}

Result<Blob> transform(Context& context, Module& program, const StepRequest& request) {
  if (request.step == Step::print_ir) return to_blob(bytes_of(text_for(program)));
  TRY(record_options(program, request));
  const Processor* processor = TRY(processor_for(program, request.target));
  if (processor && program.getModuleFlag(libraries_flag)) {
    TRY(lower_printf(program));
    TRY(linking::link_device_libraries(context, program, processor->version()));
  }
  if (request.step == Step::compile || request.step == Step::link_bitcode)
    return linking::write_bitcode(program);

  if (!processor) return fail(Errc::invalid_argument, "neither the request nor the IR names a processor");
  const std::string_view arch = request.target.empty() ? processor->name : request.target;
  spread_modes(program, request);
  if (has_option(request, whole_program_option)) linking::internalise(program);
  if (request.step == Step::optimise) {
    TRY(linking::optimise(program, arch));
    TRY(context.take_errors());
    return linking::write_bitcode(program);
  }
  const Blob bitcode = request.step == Step::emit_object ? linking::write_bitcode(program) : Blob();
  return linking::generate_code(context, program, arch, bitcode);
}

const GlobalValue* global_in(const Constant& array, unsigned index) {
  const Constant* element = array.getAggregateElement(index);
  return element ? dyn_cast<GlobalValue>(element->stripPointerCasts()) : nullptr;
}

BitcodeSymbol symbol_for(const GlobalVariable& variable) {
  BitcodeSymbol symbol{variable.getName().str()};
  if (!variable.hasInitializer() || !isa<ConstantArray>(variable.getInitializer())) return symbol;
  auto* string = dyn_cast_or_null<GlobalVariable>(global_in(*variable.getInitializer(), 0));
  auto* text =
      string && string->hasInitializer() ? dyn_cast<ConstantDataArray>(string->getInitializer()) : nullptr;
  if (const GlobalValue* referent = global_in(*variable.getInitializer(), 1);
      referent && text && text->isCString()) {
    symbol.text = text->getAsCString();
    symbol.referent = referent->getName();
  }
  return symbol;
}

}  // namespace

Result<Blob> compile(const StepRequest& request, const BuildRequest& source, ClangJob job,
                     BuildResult& result) {
  Context context;
  std::unique_ptr<Module> program = run_clang(context, source, std::move(job), result);
  return program ? transform(context, *program, request) : Blob();
}

Result<Blob> transform_ir(const StepRequest& request) {
  Context context;
  return transform(context, *TRY(read_inputs(context, request.inputs, request.target)), request);
}

Result<std::string> ir_in_code_object(const StepRequest& request) {
  const CodeObject object = TRY(read_code_object({bytes_of(request.inputs.front().text)}));
  std::string text;
  if (!request.kernel.empty() && !std::ranges::count(object.info.kernels, request.kernel, &KernelInfo::name))
    return text;
  if (!object.bitcode.empty() && !lifts_always()) {
    Context context;
    if (!request.kernel.empty())
      return text_for(*TRY(bitcode::extract_kernel(context, object, request.kernel)).module);
    std::unique_ptr<Module> program;
    for (Bytes module : object.bitcode) TRY(hiprtc::add_input(context, program, module, ""));
    return text_for(*program);
  }
  const std::unique_ptr<lifter::Lifter> lifter = TRY(lifter::Lifter::open(object));
  for (const KernelInfo& kernel : object.info.kernels) {
    if (!request.kernel.empty() && kernel.name != request.kernel) continue;
    Context context;
    Result<KernelIr> lifted = lifter->lift(context, kernel.name);
    text += lifted ? text_for(*lifted->module)
                   : fmt::format("; {} does not lift: {}\n", kernel.name, lifted.error().message);
  }
  return text;
}

Result<std::vector<BitcodeSymbol>> symbols_of(Bytes bitcode) {
  Context context;
  const SourceFile input{"bitcode", std::string(text_of(bitcode))};
  const std::unique_ptr<Module> program = TRY(read_inputs(context, {&input, 1}, ""));
  std::vector<BitcodeSymbol> symbols;
  for (const GlobalVariable& variable : program->globals()) symbols.push_back(symbol_for(variable));
  for (const Function& function : *program) symbols.push_back({function.getName().str()});
  return symbols;
}

}  // namespace tercel::steps
