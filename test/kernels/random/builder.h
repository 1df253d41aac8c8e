// What both generators make their programs with.
#pragma once

#include "test/kernels/random/values.h"

namespace random_kernel {

Statement block(std::vector<Statement> children);
Statement optional(Statement statement);
Statement assign(const Expr& target, const Expr& value);
Statement numbered(Kind kind, int number);
Statement branch(const Expr& condition, Statement yes, Statement no = {});

// for (counter = start; condition; counter = next) body
Statement counted_loop(const Expr& counter, const Expr& start, const Expr& condition, const Expr& next,
                       Statement body, bool rolled = false);

// The same variable, where more is known of it.
Expr with(const Expr& variable, Wide low, Wide high, bool uniform);

class Builder {
 protected:
  explicit Builder(uint32_t seed) : dice_(seed) {}

  Expr declare(const std::string& name, Type type);
  Expr new_local(const char* prefix, Type type);
  int new_array(Space space, Type type, Wide size);

  // Returns the flat ids of the work-item, of it in its group, and of its group. Needs the launch.
  std::vector<Expr> declare_ids();

  // Every function starts by computing the ids.
  void start_function();

  // Adds an assignment to the function, and returns the variable.
  Expr define(const Expr& variable, const Expr& value);

  // Mostly keeps the old value alive, so that a fault anywhere reaches the result.
  Statement mix_into(const Expr& target, const Expr& value);

  Dice dice_;
  Program program_;
  Values values_{dice_, program_};
  Function function_;
  Expr item_, member_;  // the flat global and local ids

 private:
  Expr declare_id(const char* name, Op id, Op size);

  std::vector<Statement> ids_;
};

}  // namespace random_kernel
