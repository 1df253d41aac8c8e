#include <utility>

#include "test/kernels/random/program.h"

namespace random_kernel {
namespace {

void prune(Statement& statement, const std::function<bool()>& fails) {
  if (statement.kind == Kind::optional) {
    Statement whole = std::exchange(statement, {});
    if (fails()) return;
    statement = std::move(whole);
  }
  for (Statement& child : statement.children) prune(child, fails);
}

}  // namespace

void reduce(Program& program, const std::function<bool()>& fails) {
  // Callers first: a helper that has lost its calls then empties quickly.
  for (size_t i = program.functions.size(); i-- > 0;) prune(program.functions[i].body, fails);
}

}  // namespace random_kernel
