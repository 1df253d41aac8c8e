#include "compiler/support.h"

#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/Support/raw_ostream.h>

namespace tercel {

Context::Context() {
  setDiagnosticHandlerCallBack(
      [](const llvm::DiagnosticInfo* diagnostic, void* errors) {
        if (diagnostic->getSeverity() != llvm::DS_Error) return;
        llvm::raw_string_ostream stream(*static_cast<std::string*>(errors));
        llvm::DiagnosticPrinterRawOStream printer(stream);
        diagnostic->print(printer);
        stream << '\n';
      },
      &errors_);
}

Status Context::take_errors() {
  if (errors_.empty()) return {};
  return fail(Errc::compile_failed, "{}", llvm::StringRef(std::exchange(errors_, {})).trim().str());
}

}  // namespace tercel
