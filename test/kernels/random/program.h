// A random kernel as a tree, with its launch. The same tree is printed as OpenCL C and interpreted.
#pragma once

#include <array>
#include <functional>
#include <string>

#include "test/kernels/random/expression.h"

namespace random_kernel {

enum class Kind {
  block,     // children
  optional,  // a block without which the program is still valid
  assign,    // target = value
  atomic,    // target = op(target, value)
  call,      // target = function `number`(arguments)
  branch,    // if (value) children[0] else children[1]
  for_loop,  // for (; value; children[1]) children[0]
  do_loop,   // the same, but the first test is skipped
  choice,    // switch (value): children[i] is case i * `number`, and the last is the default
  break_out,
  continue_loop,
  return_value,  // the kernel's has no value
  go_to,         // label `number`
  label,
  barrier,
};

struct Statement {
  Kind kind = Kind::block;
  Expr target;
  Expr value;
  std::vector<Statement> children;
  int number = 0;
  Op op = Op::add;
  std::vector<Expr> arguments;
};

enum class Space { input, output, static_local, dynamic_local, private_memory };

// The kernel declares or receives each array, and passes them all to its helpers.
struct Array {
  Space space;
  Type type;
  size_t size;

  bool is_global() const { return space == Space::input || space == Space::output; }
  size_t bytes() const { return size * type.components * type.bits / 8; }
};

struct Variable {
  std::string name;
  Type type;
};

// No function is recursive. Helpers return a ulong.
struct Function {
  std::vector<int> parameters;
  std::vector<int> locals;
  Statement body;
  bool noinline = false;
};

using Size3 = std::array<size_t, 3>;

struct Launch {
  unsigned dimensions = 1;
  Size3 group{1, 1, 1};
  Size3 groups{1, 1, 1};
  Size3 offset{};

  Size3 grid() const { return {group[0] * groups[0], group[1] * groups[1], group[2] * groups[2]}; }
  size_t group_size() const { return group[0] * group[1] * group[2]; }
  size_t group_count() const { return groups[0] * groups[1] * groups[2]; }
};

// The kernel's parameters are the global and dynamic local arrays in order, then the arguments.
struct Program {
  Launch launch;
  std::vector<Array> arrays;
  std::vector<int32_t> arguments;
  std::vector<Variable> variables;
  std::vector<Function> functions;  // the kernel is the last
};

// The bytes of each array. Only global ones have any.
using Memory = std::vector<std::vector<uint8_t>>;

// The result does not depend on the order in which work-items run, and no behaviour is undefined.
Program generate(uint32_t seed);

// OpenCL C 1.2, with a kernel named "test".
std::string print(const Program& program);

Memory initial_memory(const Program& program);

// Runs one work-item at a time. Throws if the program breaks a promise of generate().
Memory interpret(const Program& program, Memory memory);

// Drops every optional statement that is not needed to keep `fails` true.
void reduce(Program& program, const std::function<bool()>& fails);

}  // namespace random_kernel
