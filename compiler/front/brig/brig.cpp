#include "compiler/front/brig/brig.h"

#include <llvm/IR/Verifier.h>

#include "compiler/front/bitcode/program_module.h"
#include "compiler/front/brig/translate.h"
#include "compiler/link/device_libraries.h"
#include "compiler/link/executable.h"
#include "compiler/link/stored.h"

namespace tercel::brig {
namespace {

using enum FinalizeResult::Outcome;

Result<Blob> make_code_object(Program& program, const Target& target) {
  Context context;
  llvm::Module output("hsail", context);
  output.setTargetTriple(llvm::Triple("amdgcn-amd-amdhsa"));
  output.setDataLayout(output.getTargetTriple().computeDataLayout());
  output.addModuleFlag(llvm::Module::Error, "amdhsa_code_object_version", 500);
  if (program.request.full_profile) output.addModuleFlag(llvm::Module::Error, bitcode::full_profile_flag, 1);
  if (program.rounds_to_zero) output.addModuleFlag(llvm::Module::Error, bitcode::rounds_to_zero_flag, 1);
  translate(program, output, target.wave_size());

  std::string problems;
  if (llvm::raw_string_ostream stream(problems); verifyModule(output, &stream))
    refuse("an instruction's types do not fit it: {:.300}", problems);
  TRY(linking::link_device_libraries(context, output, target));
  return linking::seal({linking::Form::outline, TRY(linking::make_outline(context, output, target.name))});
}

}  // namespace

Result<FinalizeResult> finalize(const FinalizeRequest& request) try {
  Program program(request);
  if (request.arch.empty()) return FinalizeResult();
  const Target* target = find_target(request.arch);
  if (!target) return fail(Errc::invalid_argument, "there is no target '{}'", request.arch);
  Result<Blob> code = make_code_object(program, *target);
  if (code) return FinalizeResult{.code_object = std::move(*code)};
  // A fault in the installation is no property of the request, so it must not be cached as its result.
  if (code.error().kind == Errc::system) return Failure(code.error());
  return FinalizeResult{failed, code.error().message};
} catch (const Refusal& refusal) {
  if (refusal.outcome != damaged) return FinalizeResult{refusal.outcome, refusal.cause};
  return FinalizeResult{request.arch.empty() ? damaged : failed,
                        "the BRIG module is damaged: " + refusal.cause};
}

}  // namespace tercel::brig
