// The plug-in's entry: routes each request to a front end and a code generator, and contains LLVM's failures.

#include <llvm/Support/TargetSelect.h>

#include <future>

#include "compiler/bitcode/bitcode.h"
#include "compiler/brig/brig.h"
#include "compiler/builtins/images.h"
#include "compiler/generators.h"
#include "compiler/hip/build.h"
#include "compiler/inspect.h"
#include "compiler/lifter/lifter.h"
#include "compiler/opencl/opencl.h"
#include "core/fault_guard.h"
#include "core/target.h"
#include "core/thread.h"

namespace tercel {
namespace {

// Clang and LLVM recurse as deeply as the source nests, and the caller's stack may be small.
constexpr size_t stack_bytes = size_t{256} << 20;

// LLVM crashes on some damaged input. What it had allocated is then lost, but the process goes on.
template <class Work>
auto contained(Errc on_crash, Work work) -> decltype(work()) {
  using Answer = decltype(work());
  auto promise = std::make_shared<std::promise<Answer>>();
  std::future<Answer> future = promise->get_future();
  auto body = [promise, on_crash, &work] {
    Answer answer = fail(Errc::out_of_memory, "the compiler ran out of memory");
    try {
      if (auto fault = guarded([&] { answer = work(); }))
        answer = fail(on_crash, "the compiler crashed on this input ({})", fault->describe());
    } catch (const std::exception& exception) {
      answer = fail(on_crash, "the compiler failed on this input ({})", exception.what());
    }
    promise->set_value(std::move(answer));
  };
  TRY(start_thread("tercel-compiler", body, stack_bytes));
  return future.get();
}

// A code object, and the front end that reads it. The choice is made once for all its kernels, since the two
// disagree on where variables are.
struct Input {
  static Result<Input> open(CodeSource source) {
    Input input;
    if (lifts_always()) source.container = input.exported = TRY(compiler().export_binary(source.container));
    input.object = TRY(read_code_object(source));
    input.lifts = lifts_always() || input.object.bitcode.empty();
    return input;
  }

  Blob exported;  // with the machine code that an OpenCL build leaves out
  CodeObject object;
  bool lifts = false;
};

Result<Blob> generate_kernel(const KernelRequest& request) {
  auto generator = std::ranges::find(generators(), request.device_kind, &Generator::device_kind);
  if (generator == generators().end())
    return fail(Errc::not_supported, "there is no code generator for {} devices", request.device_kind);
  Input input = TRY(Input::open(request.source));
  Context context;
  KernelIr kernel = TRY(
      (input.lifts ? lifter::lift_kernel : bitcode::extract_kernel)(context, input.object, request.kernel));
  if (!input.lifts) lifter::lift_inline_assembly(kernel, input.object.info.target);
  if (const Target* target = find_target(request.source.arch))
    lower_image_intrinsics(*kernel.module, target->major);
  Blob code = TRY(generator->generate(kernel, request));
  TRY(context.take_errors());
  return code;
}

class LlvmCompiler final : public Compiler {
 public:
  LlvmCompiler() {
    LLVMInitializeAMDGPUTargetInfo();
    LLVMInitializeAMDGPUTarget();
    LLVMInitializeAMDGPUTargetMC();
    LLVMInitializeAMDGPUAsmPrinter();
    LLVMInitializeAMDGPUAsmParser();
    LLVMInitializeAMDGPUDisassembler();
    llvm::InitializeNativeTarget();
    llvm::InitializeNativeTargetAsmPrinter();
  }

  Result<ProgramInfo> describe(const CodeSource& source) override {
    return contained(Errc::invalid_code, [&]() -> Result<ProgramInfo> {
      Input input = TRY(Input::open(source));
      return (input.lifts ? lifter::describe : bitcode::describe)(input.object);
    });
  }

  Result<Blob> generate(const KernelRequest& request) override {
    return contained(Errc::compile_failed, [&] { return generate_kernel(request); });
  }

  Result<BuildResult> build(const BuildRequest& request) override {
    return contained(Errc::compile_failed, [&] {
      return (request.language == Language::hip ? hiprtc::build : opencl::build)(request);
    });
  }

  Result<FinalizeResult> finalize(const FinalizeRequest& request) override {
    return contained(Errc::compile_failed, [&] { return brig::finalize(request); });
  }

  Result<Blob> export_binary(Bytes binary) override {
    return contained(Errc::compile_failed, [&] { return opencl::export_binary(binary); });
  }

  Result<BinaryKind> classify(Bytes binary) override {
    return contained(Errc::invalid_code, [&] { return opencl::classify(binary); });
  }

  Result<std::vector<std::string>> list_targets(Bytes container) override {
    return contained(Errc::invalid_code, [&] { return tercel::list_targets(container); });
  }

  Result<std::vector<KernelReport>> inspect(const InspectRequest& request) override {
    return contained(Errc::invalid_code, [&] { return inspect_kernels(request); });
  }
};

}  // namespace
}  // namespace tercel

tercel::Compiler* tercel_compiler() { return &tercel::immortal<tercel::LlvmCompiler>(); }
