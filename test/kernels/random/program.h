// A random kernel as a tree, with its launch. The same tree is printed as OpenCL C and interpreted.
#pragma once

#include <array>
#include <functional>
#include <map>
#include <stdexcept>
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
  sync,
};

// What orders the accesses of the work-items that pass it together.
enum class Sync {
  whole_barrier,  // for local memory; every work-item of the group arrives
  barrier,        // for all memory; some lane of every wave arrives
  sub_group_barrier,
  wave_barrier,  // between two fences, as in HIP's __syncwarp
  wave_fence,
};

struct Statement {
  Kind kind = Kind::block;
  Expr target;
  Expr value;
  std::vector<Statement> children;
  int number = 0;
  Op op = Op::add;
  std::vector<Expr> arguments;
  Sync sync = Sync::whole_barrier;
  bool rolled = false;  // a loop that must not be unrolled
};

enum class Access { load, store, atomic };

enum class Space { input, output, static_local, dynamic_local, private_memory };

// The kernel declares or receives each array, and passes them all to its helpers.
struct Array {
  Space space;
  Type type;
  size_t size;
  bool is_exchanged = false;  // between lanes, so the interpreter watches it for races
  bool is_volatile = false;
  bool is_indirect = false;  // the kernel receives the address of a pointer to it

  bool is_global() const { return space == Space::input || space == Space::output; }
  size_t element_bytes() const { return type.components * type.bits / 8; }
  size_t bytes() const { return size * element_bytes(); }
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

// What the kernel's attributes say of its groups.
enum class Promise { none, exact_shape, most_items };

struct Launch {
  unsigned dimensions = 1;
  Size3 group{1, 1, 1};
  Size3 groups{1, 1, 1};
  Size3 offset{};
  Size3 missing{};  // from the last group along each axis
  Promise promise = Promise::none;

  Size3 grid() const {
    return {group[0] * groups[0] - missing[0], group[1] * groups[1] - missing[1],
            group[2] * groups[2] - missing[2]};
  }
  size_t group_size() const { return group[0] * group[1] * group[2]; }
  size_t group_count() const { return groups[0] * groups[1] * groups[2]; }
};

// An element of an array's memory.
struct Place {
  int array;
  size_t element = 0;
};

// Where the global arrays start in one launch.
struct Placement {
  std::map<int, Place> aliases;  // those that lie in another's memory

  Place of(int array) const { return aliases.contains(array) ? aliases.at(array) : Place{array}; }
};

// The kernel's parameters are the global and dynamic local arrays in order, then the arguments.
struct Program {
  std::string standard = "CL1.2";
  size_t wave_size = 32;  // any multiple gives the same result
  Launch launch;
  std::vector<Placement> placements{Placement{}};  // the kernel is launched once for each
  std::vector<Array> arrays;
  std::vector<int32_t> arguments;
  std::vector<Variable> variables;
  std::vector<Function> functions;  // the kernel is the last
};

// The bytes of each array. Only global ones have any.
using Memory = std::vector<std::vector<uint8_t>>;

// The result does not depend on the order in which work-items run, and no behaviour is undefined.
Program generate(uint32_t seed);

// The result depends on the lanes of each wave running in step, and on nothing else.
Program generate_exchanges(uint32_t seed, size_t wave_size);

// OpenCL C, with a kernel named "test".
std::string print(const Program& program);

Memory initial_memory(const Program& program);

// The program lacks one right answer.
struct InvalidProgram : std::logic_error {
  explicit InvalidProgram(const std::string& fault) : logic_error("the program has " + fault) {}
};

inline void require(bool promise, const char* fault) {
  if (!promise) throw InvalidProgram(fault);
}

// Makes every launch, with whole waves in step. Throws InvalidProgram.
Memory interpret(const Program& program, Memory memory);

// Drops every optional statement that is not needed to keep `fails` true.
void reduce(Program& program, const std::function<bool()>& fails);

}  // namespace random_kernel
