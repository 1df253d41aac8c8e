// The half of the generator that makes expressions: values, conditions and addresses.
#pragma once

#include <initializer_list>
#include <random>

#include "test/kernels/random/program.h"

namespace random_kernel {

// Uses no standard distribution, since those differ between libraries. For the same reason two draws are
// never arguments of one call: they are separate statements or members of a braced list.
class Dice {
 public:
  explicit Dice(uint32_t seed) : engine_(seed) {}

  uint64_t bits() { return engine_(); }
  int between(int low, int high) { return low + int(bits() % (high - low + 1)); }
  bool percent(int chance) { return between(1, 100) <= chance; }

  template <class T>
  T pick(std::initializer_list<T> options) {
    return options.begin()[bits() % options.size()];
  }
  template <class T>
  T pick(const std::vector<T>& options) {
    return options[bits() % options.size()];
  }

 private:
  std::mt19937_64 engine_;
};

// An element that only one work-item touches. It exists where `guard`, if there is one, is true.
struct Slot {
  Expr element;
  Expr guard;
};

// What an expression may read.
struct Scope {
  std::vector<Expr> values;   // variables that hold anything
  std::vector<Expr> indices;  // variables with tight bounds
  std::vector<int> arrays;    // readable at any index
  std::vector<Slot> slots;
};

class Values {
 public:
  Values(Dice& dice, Program& program) : dice_(dice), program_(program) {}

  Type scalar_type();
  Type any_type();
  Type index_type();

  // A literal, or a kernel argument so that the compiler cannot see it.
  Expr number(int value);
  Expr query(Op op, unsigned dimension);

  Expr value(const Scope& scope, Type type, bool uniform, int depth = 2);
  Expr condition(const Scope& scope, bool uniform, int depth = 1);

  // An index of some shape, in [0, size).
  Expr index(const Scope& scope, Wide size, bool uniform, int depth = 1);
  Expr element(int array, const Expr& index);
  Expr any_element(const Scope& scope, int array, bool uniform, int depth = 1);

  // Maps distinct values of `id`, which is never negative, to distinct small indices.
  Expr permute(const Expr& id);

 private:
  Expr literal(Type type);
  Expr variable(const std::vector<Expr>& variables, bool uniform);
  Expr arithmetic(const Scope& scope, Type type, bool uniform, int depth);
  Expr load(const Scope& scope, bool uniform, int depth);
  Expr guarded_load(const Scope& scope, int array, bool uniform, int depth);
  Expr origin(const Scope& scope, bool uniform);
  Expr reshape(const Scope& scope, const Expr& index, bool uniform, int depth);
  Expr confine(Expr index, Wide size);

  Dice& dice_;
  Program& program_;
};

}  // namespace random_kernel
