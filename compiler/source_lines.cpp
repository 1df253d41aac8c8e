#include "compiler/source_lines.h"

#include <llvm/DebugInfo/DWARF/DWARFContext.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/Object/ObjectFile.h>

namespace tercel {
namespace {

using namespace llvm;

// With no file, `line` is an address.
DebugLoc locate(LLVMContext& context, StringRef file, unsigned line) {
  DIFile* unit = DIFile::get(context, file, "");
  auto* scope = DISubprogram::get(context, unit, "", "", unit, 0, nullptr, 0, nullptr, 0, 0, DINode::FlagZero,
                                  DISubprogram::SPFlagZero, nullptr);
  return DILocation::get(context, line, 0, scope);
}

}  // namespace

DebugLoc source_line(LLVMContext& context, StringRef file, unsigned line) {
  if (!line || file.empty() || file.contains("/include/hip/") || file.contains("/lib/clang/")) return {};
  file.consume_front("./");
  return locate(context, file, line);
}

std::function<DebugLoc(uint64_t)> read_line_tables(LLVMContext& context, Bytes elf) {
  std::shared_ptr file =
      expectedToOptional(object::ObjectFile::createObjectFile(buffer_of(elf))).value_or(nullptr);
  std::shared_ptr tables = file ? DWARFContext::create(*file, DWARFContext::ProcessDebugRelocations::Process,
                                                       nullptr, "", consumeError, consumeError)
                                : nullptr;
  return [&context, file, tables](uint64_t address) {
    DILineInfoSpecifier wanted(DILineInfoSpecifier::FileLineInfoKind::RelativeFilePath, DINameKind::None);
    DIInliningInfo frames = tables ? tables->getInliningInfoForAddress({address}, wanted) : DIInliningInfo();
    for (unsigned i = 0; i < frames.getNumberOfFrames(); ++i)
      if (DebugLoc found = source_line(context, frames.getFrame(i).FileName, frames.getFrame(i).Line))
        return found;
    return locate(context, "", address);
  };
}

std::string describe_location(const DebugLoc& location) {
  if (!location || !location.getLine()) return "";
  StringRef file = location->getFilename();
  return file.empty() ? fmt::format("code address {:#x}", location.getLine())
                      : fmt::format("{}:{}", file.str(), location.getLine());
}

}  // namespace tercel
