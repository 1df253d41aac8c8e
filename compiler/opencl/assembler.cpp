#include "compiler/opencl/assembler.h"

#include <llvm/MC/MCAsmBackend.h>
#include <llvm/MC/MCAsmInfo.h>
#include <llvm/MC/MCCodeEmitter.h>
#include <llvm/MC/MCContext.h>
#include <llvm/MC/MCInstrInfo.h>
#include <llvm/MC/MCObjectFileInfo.h>
#include <llvm/MC/MCObjectWriter.h>
#include <llvm/MC/MCParser/MCAsmParser.h>
#include <llvm/MC/MCParser/MCTargetAsmParser.h>
#include <llvm/MC/MCRegisterInfo.h>
#include <llvm/MC/MCStreamer.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Support/VirtualFileSystem.h>

#include "compiler/opencl/executable.h"
#include "compiler/opencl/stored.h"

namespace tercel::opencl {
namespace {

using namespace llvm;

template <class T>
std::unique_ptr<T> owned(T* made) {
  return std::unique_ptr<T>(made);
}

std::vector<std::string> include_folders(const Options& options) {
  std::vector<std::string> folders;
  for (size_t i = 1; i < options.for_clang.size(); ++i)
    if (options.for_clang[i - 1] == "-I") folders.push_back(options.for_clang[i]);
  return folders;
}

void define_symbols(const Options& options, MCContext& context, MCStreamer& streamer) {
  for (StringRef definition : options.symbols) {
    auto [name, text] = definition.split('=');
    if (int64_t value = 0; name.empty() || text.getAsInteger(0, value))
      context.reportError({}, "-defsym takes NAME=NUMBER, not '" + definition + "'");
    else
      context.setSymbolValue(streamer, name, value);
  }
}

// Returns whether it succeeded. Messages go to the handler of `sources`.
bool run_assembler(const llvm::Target& target, const Triple& triple, std::string_view arch,
                   SourceMgr& sources, const Options& options, raw_pwrite_stream& object) {
  const MCTargetOptions defaults;
  auto registers = owned(target.createMCRegInfo(triple));
  auto syntax = owned(target.createMCAsmInfo(*registers, triple, defaults));
  auto processor = owned(target.createMCSubtargetInfo(triple, arch, ""));
  auto instructions = owned(target.createMCInstrInfo());
  MCContext context(triple, syntax.get(), registers.get(), processor.get(), &sources, &defaults);
  context.setDiagnosticHandler(
      [&](const SMDiagnostic& message, auto&&...) { sources.PrintMessage(nulls(), message); });
  auto sections = owned(target.createMCObjectFileInfo(context, /*PIC=*/true));
  context.setObjectFileInfo(sections.get());

  auto backend = owned(target.createMCAsmBackend(*processor, *registers, defaults));
  auto writer = backend->createObjectWriter(object);
  auto streamer = owned(
      target.createMCObjectStreamer(triple, context, std::move(backend), std::move(writer),
                                    owned(target.createMCCodeEmitter(*instructions, context)), *processor));
  auto parser = owned(createMCAsmParser(sources, context, *streamer, *syntax));
  auto target_parser = owned(target.createMCAsmParser(*processor, *parser, *instructions, defaults));
  parser->setTargetParser(*target_parser);
  define_symbols(options, context, *streamer);
  return !parser->Run(/*NoInitialTextSection=*/false) && !context.hadError();
}

}  // namespace

Result<BuildResult> assemble(const BuildRequest& request, const Options& options) {
  const Triple triple("amdgcn-amd-amdhsa");
  std::string error;
  const llvm::Target* target = TargetRegistry::lookupTarget(triple, error);
  if (!target) return fail(Errc::system, "{}", error);

  BuildResult result;
  SourceMgr sources(vfs::getRealFileSystem());
  sources.AddNewSourceBuffer(MemoryBuffer::getMemBuffer(request.source, "<source>"), {});
  sources.setIncludeDirs(include_folders(options));
  sources.setDiagHandler(
      [](const SMDiagnostic& message, void* log) {
        raw_string_ostream stream(*static_cast<std::string*>(log));
        message.print(nullptr, stream, /*ShowColors=*/false);
      },
      &result.log);
  SmallString<0> object;
  raw_svector_ostream stream(object);
  if (!run_assembler(*target, triple, request.arch, sources, options, stream)) return result;

  // .include and .incbin read the disk.
  result.repeatable = !StringRef(request.source).contains_insensitive(".inc");
  result.binary = seal({Form::executable, TRY(link_object(bytes_of(object.str())))});
  result.outcome = BuildResult::Outcome::built;
  return result;
}

}  // namespace tercel::opencl
