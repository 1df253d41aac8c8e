// Stands for another version of LLVM and clang, as PoCL brings: it has the same names and must not be called.
#include <cstdlib>

extern "C" void* LLVMContextCreate() { std::abort(); }

namespace clang {

class FrontendAction;

struct CompilerInstance {
  bool ExecuteAction(FrontendAction&);
};

bool CompilerInstance::ExecuteAction(FrontendAction&) { std::abort(); }

}  // namespace clang
