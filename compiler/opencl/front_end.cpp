#include "compiler/opencl/front_end.h"

#include <clang/Basic/OpenCLOptions.h>
#include <clang/CodeGen/ModuleBuilder.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendAction.h>
#include <clang/Frontend/TextDiagnosticPrinter.h>
#include <clang/Lex/Preprocessor.h>
#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Support/VirtualFileSystem.h>

#include "core/environment.h"

namespace tercel::opencl {
namespace {

// The source and its headers lie in this folder, which exists only in memory.
constexpr std::string_view folder = "/<program>/";
constexpr const char* source_path = "/<program>/<source>";
constexpr const char* media_path = "/<program>/<media>";

// Clang's table of built-ins lacks those of AMD's two media extensions.
constexpr std::string_view media_header = R"(#pragma clang system_header
#define __F __attribute__((overloadable, const))
#define __WIDTHS(D, ...) D(, __VA_ARGS__) D(2, __VA_ARGS__) D(3, __VA_ARGS__) D(4, __VA_ARGS__) \
  D(8, __VA_ARGS__) D(16, __VA_ARGS__)
#define __OF1(N, name) float##N __F name(uint##N);
#define __OF2(N, name) uint##N __F name(uint##N, uint##N);
#define __OF3(N, name, R, B, C) R##N __F name(R##N, B##N, C##N);
#define __UINTS(name) __WIDTHS(__OF3, name, uint, uint, uint)
#define __TYPES(name) __UINTS(name) __WIDTHS(__OF3, name, int, int, int) \
  __WIDTHS(__OF3, name, float, float, float)
#ifdef cl_amd_media_ops
uint __F amd_pack(float4);
uint __F amd_sad4(uint4, uint4, uint);
__WIDTHS(__OF1, amd_unpack0) __WIDTHS(__OF1, amd_unpack1)
__WIDTHS(__OF1, amd_unpack2) __WIDTHS(__OF1, amd_unpack3)
__UINTS(amd_bitalign) __UINTS(amd_bytealign) __UINTS(amd_lerp) __UINTS(amd_sad) __UINTS(amd_sadhi)
#endif
#ifdef cl_amd_media_ops2
__WIDTHS(__OF2, amd_bfm) __WIDTHS(__OF3, amd_bfe, int, uint, uint)
__WIDTHS(__OF3, amd_qsad, ulong, uint, ulong) __WIDTHS(__OF3, amd_mqsad, ulong, uint, ulong)
__UINTS(amd_bfe) __UINTS(amd_msad) __UINTS(amd_sadd) __UINTS(amd_sadw)
__TYPES(amd_max3) __TYPES(amd_median3) __TYPES(amd_min3)
#endif
#undef __F
#undef __WIDTHS
#undef __OF1
#undef __OF2
#undef __OF3
#undef __UINTS
#undef __TYPES
)";

// Without these, -cl-std=CL2.0 would lack built-ins that are not optional in that version.
constexpr std::string_view features_of_2_0 =
    ",+__opencl_c_atomic_order_acq_rel,+__opencl_c_atomic_order_seq_cst,+__opencl_c_atomic_scope_device"
    ",+__opencl_c_atomic_scope_all_devices,+__opencl_c_generic_address_space"
    ",+__opencl_c_program_scope_global_variables,+__opencl_c_work_group_collective_functions";

std::vector<std::string> clang_arguments(const BuildRequest& request, const Options& options) {
  // clang-format off
  std::vector<std::string> arguments = {
      "-triple", "amdgcn-amd-amdhsa", "-target-cpu", request.arch, "-mcode-object-version=5",
      "-O2", "-discard-value-names", "-fvisibility=hidden", "-fapply-global-visibility-to-externs",
      "-fgnuc-version=4.2.1", "-dwarf-version=5", "-fdebug-compilation-dir=.",
      "-cl-std=" + options.standard, "-cl-kernel-arg-info", "-D__OPENCL_VERSION__=300",
      "-fdeclare-opencl-builtins", "-include", toolchain_path(TERCEL_OPENCL_HEADER), "-include", media_path,
      "-nostdsysteminc", "-nobuiltininc", "-I", std::string(folder),
      "-ferror-limit", "20", "-disable-pragma-debug-crash",
      // Older compilers only warned of these, and real kernels rely on that.
      "-Wno-error=incompatible-pointer-types", "-Wno-error=int-conversion",
  };
  // clang-format on

  // Portable sources choose inline gfx assembly when they see the processor's macros.
  arguments.insert(arguments.end(), {"-U__AMD__", "-U__AMDGCN__", "-U__AMDGPU__", "-U__GFX9__", "-U__GFX10__",
                                     "-U__GFX11__", "-U__" + request.arch + "__"});

  const clang::OpenCLOptions known;
  std::string extensions = "-cl-ext=-all";
  if (options.standard == "CL2.0") extensions += features_of_2_0;
  for (const std::string& name : request.extensions) {
    if (known.isKnown(name))
      extensions += ",+" + name;
    else
      arguments.push_back("-D" + name);
    if (name == "__opencl_c_images") arguments.emplace_back("-D__IMAGE_SUPPORT__");
  }
  arguments.push_back(extensions);
  llvm::append_range(arguments, options.for_clang);
  arguments.insert(arguments.end(), {"-I", ".", "-x", "cl", source_path});
  return arguments;
}

// Notes any attempt to read a file from disk: even one that is missing now may exist next time.
class WatchedDisk final : public llvm::vfs::ProxyFileSystem {
 public:
  explicit WatchedDisk(bool& repeatable)
      : ProxyFileSystem(llvm::vfs::getRealFileSystem()), repeatable_(repeatable) {}

  llvm::ErrorOr<std::unique_ptr<llvm::vfs::File>> openFileForRead(const llvm::Twine& path) override {
    if (path.str() != toolchain_path(TERCEL_OPENCL_HEADER)) repeatable_ = false;
    return ProxyFileSystem::openFileForRead(path);
  }

 private:
  bool& repeatable_;
};

class WatchedMacros final : public clang::PPCallbacks {
 public:
  explicit WatchedMacros(bool& repeatable) : repeatable_(repeatable) {}

  void MacroExpands(const clang::Token& token, const clang::MacroDefinition&, clang::SourceRange,
                    const clang::MacroArgs*) override {
    llvm::StringRef name = token.getIdentifierInfo()->getName();
    if (name == "__DATE__" || name == "__TIME__" || name.starts_with("__has_include")) repeatable_ = false;
  }

 private:
  bool& repeatable_;
};

llvm::IntrusiveRefCntPtr<llvm::vfs::FileSystem> file_system(const BuildRequest& request, bool& repeatable) {
  auto memory = llvm::makeIntrusiveRefCnt<llvm::vfs::InMemoryFileSystem>();
  auto files = llvm::makeIntrusiveRefCnt<llvm::vfs::OverlayFileSystem>(
      llvm::makeIntrusiveRefCnt<WatchedDisk>(repeatable));
  files->pushOverlay(memory);
  memory->addFile(source_path, 0, llvm::MemoryBuffer::getMemBuffer(request.source));
  memory->addFile(media_path, 0, llvm::MemoryBuffer::getMemBuffer(media_header));
  for (const auto& [name, text] : request.headers)
    memory->addFile(llvm::Twine(name.starts_with('/') ? "" : folder) + name, 0,
                    llvm::MemoryBuffer::getMemBuffer(text));
  return files;
}

// Clang's own actions go on to its back end, which builds a target machine and writes global options.
class GenerateIr final : public clang::ASTFrontendAction {
 public:
  GenerateIr(llvm::LLVMContext& context, bool& repeatable) : context_(context), repeatable_(repeatable) {}

  std::unique_ptr<llvm::Module> module;

 private:
  std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance& clang,
                                                        llvm::StringRef) override {
    clang.getPreprocessor().addPPCallbacks(std::make_unique<WatchedMacros>(repeatable_));
    auto generator = clang::CreateLLVMCodeGen(clang, "program", context_);
    generator_ = generator.get();
    return generator;
  }

  void EndSourceFileAction() override {
    if (generator_) module = generator_->ReleaseModule();
  }

  llvm::LLVMContext& context_;
  bool& repeatable_;
  clang::CodeGenerator* generator_ = nullptr;
};

std::unique_ptr<llvm::Module> run_clang(llvm::LLVMContext& context, const BuildRequest& request,
                                        const Options& options, llvm::raw_ostream& log, bool& repeatable) {
  std::vector<std::string> arguments = clang_arguments(request, options);
  auto argv = llvm::map_to_vector(arguments, [](const std::string& word) { return word.c_str(); });
  clang::CompilerInstance clang;
  clang::DiagnosticOptions defaults;
  clang::DiagnosticsEngine argument_errors(clang::DiagnosticIDs::create(), defaults,
                                           new clang::TextDiagnosticPrinter(log, defaults));
  if (!clang::CompilerInvocation::CreateFromArgs(clang.getInvocation(), argv, argument_errors))
    return nullptr;
  clang.setVirtualFileSystem(file_system(request, repeatable));
  clang.createDiagnostics(new clang::TextDiagnosticPrinter(log, clang.getDiagnosticOpts()));
  clang.setVerboseOutputStream(log);

  GenerateIr action(context, repeatable);
  if (!clang.ExecuteAction(action) || !action.module) return nullptr;
  llvm::Module& module = *action.module;
  const clang::LangOptions& language = clang.getLangOpts();
  module.addModuleFlag(llvm::Module::Error, arch_flag, llvm::MDString::get(context, request.arch));
  module.addModuleFlag(llvm::Module::Min, finite_math_flag, language.NoHonorNaNs && language.NoHonorInfs);
  module.addModuleFlag(llvm::Module::Min, unsafe_math_flag, language.UnsafeFPMath);
  return std::move(action.module);
}

}  // namespace

std::unique_ptr<llvm::Module> compile(llvm::LLVMContext& context, const BuildRequest& request,
                                      const Options& options, BuildResult& result) {
  std::string log;
  llvm::raw_string_ostream stream(log);
  auto module = run_clang(context, request, options, stream, result.repeatable);
  for (llvm::StringRef piece : llvm::split(log, folder)) result.log += piece;
  return module;
}

}  // namespace tercel::opencl
