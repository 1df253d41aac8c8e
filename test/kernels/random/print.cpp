#include <fmt/ranges.h>

#include <map>

#include "test/kernels/random/program.h"

namespace random_kernel {
namespace {

const char* spelling(Op op) {
  static const std::map<Op, const char*> spellings = {{Op::global_id, "get_global_id"},
                                                      {Op::local_id, "get_local_id"},
                                                      {Op::group_id, "get_group_id"},
                                                      {Op::global_size, "get_global_size"},
                                                      {Op::local_size, "get_local_size"},
                                                      {Op::num_groups, "get_num_groups"},
                                                      {Op::global_offset, "get_global_offset"},
                                                      {Op::add, "+"},
                                                      {Op::subtract, "-"},
                                                      {Op::multiply, "*"},
                                                      {Op::divide, "/"},
                                                      {Op::remainder, "%"},
                                                      {Op::bit_and, "&"},
                                                      {Op::bit_or, "|"},
                                                      {Op::bit_xor, "^"},
                                                      {Op::shift_left, "<<"},
                                                      {Op::shift_right, ">>"},
                                                      {Op::less, "<"},
                                                      {Op::less_equal, "<="},
                                                      {Op::equal, "=="},
                                                      {Op::not_equal, "!="},
                                                      {Op::logical_and, "&&"},
                                                      {Op::logical_or, "||"},
                                                      {Op::min, "min"},
                                                      {Op::max, "max"},
                                                      {Op::mul_hi, "mul_hi"},
                                                      {Op::rotate, "rotate"},
                                                      {Op::clz, "clz"},
                                                      {Op::popcount, "popcount"}};
  return spellings.at(op);
}

const char* atomic_spelling(Op op) {
  static const std::map<Op, const char*> spellings = {
      {Op::add, "add"},     {Op::subtract, "sub"}, {Op::bit_and, "and"}, {Op::bit_or, "or"},
      {Op::bit_xor, "xor"}, {Op::min, "min"},      {Op::max, "max"}};
  return spellings.at(op);
}

const char* spelling(Sync sync) {
  static const std::map<Sync, const char*> spellings = {
      {Sync::whole_barrier, "barrier(CLK_LOCAL_MEM_FENCE);"},
      {Sync::barrier, "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);"},
      {Sync::sub_group_barrier, "sub_group_barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);"},
      {Sync::wave_barrier,
       R"(__builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront"); __builtin_amdgcn_wave_barrier(); )"
       R"(__builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");)"},
      {Sync::wave_fence, R"(__builtin_amdgcn_fence(__ATOMIC_ACQ_REL, "wavefront");)"}};
  return spellings.at(sync);
}

std::string attribute(const Launch& launch) {
  switch (launch.promise) {
  case Promise::exact_shape:
    return fmt::format("__attribute__((reqd_work_group_size({}))) ", fmt::join(launch.group, ", "));
  case Promise::most_items:
    return fmt::format("__attribute__((amdgpu_flat_work_group_size(1, {}))) ", launch.group_size());
  default: return "";
  }
}

std::string name(Type type) {
  static const std::map<int, const char*> names = {{8, "char"}, {16, "short"}, {32, "int"}, {64, "long"}};
  return fmt::format("{}{}{}", type.is_signed ? "" : "u", names.at(type.bits),
                     type.components == 4 ? "4" : "");
}

std::string literal(Type type, Wide value) {
  if (type.bits < 32 || type.components > 1) return fmt::format("({})({})", name(type), value);
  if (type.is_signed && value == type.lowest()) return type.bits == 32 ? "INT_MIN" : "LONG_MIN";
  return fmt::format("{}{}{}", value, type.is_signed ? "" : "u", type.bits == 64 ? "l" : "");
}

class Printer {
 public:
  explicit Printer(const Program& program) : program_(program) {}

  std::string source() {
    const Launch& launch = program_.launch;
    line(fmt::format("// dimensions {}; global ({}); local ({}); offset ({}); arguments ({})",
                     launch.dimensions, fmt::join(launch.grid(), ", "), fmt::join(launch.group, ", "),
                     fmt::join(launch.offset, ", "), fmt::join(program_.arguments, ", ")));
    for (size_t i = 0; i < program_.placements.size(); ++i)
      for (const auto& [array, place] : program_.placements[i].aliases)
        line(fmt::format("// in launch {}, {} is {} + {}", i + 1, array_name(array), array_name(place.array),
                         place.element));
    for (size_t i = 0; i < program_.functions.size(); ++i) function(i);
    return text_;
  }

 private:
  void line(const std::string& text) { text_ += fmt::format("{:{}}{}\n", "", 2 * depth_, text); }

  std::string array_name(size_t index) const {
    constexpr std::array prefixes = {"in", "out", "shared", "dynamic", "own"};
    return fmt::format("{}{}", prefixes.at(size_t(program_.arrays[index].space)), index);
  }

  std::string declaration(int index) const {
    return fmt::format("{} {}", name(program_.variables[index].type), program_.variables[index].name);
  }

  std::string expression(const Expr& node) const {
    std::vector<std::string> x;
    x.reserve(node->operands.size());
    for (const Expr& operand : node->operands) x.push_back(expression(operand));
    switch (node->op) {
    case Op::constant: return literal(node->type, node->number);
    case Op::variable: return program_.variables[node->number].name;
    case Op::argument: return fmt::format("arg{}", node->number);
    case Op::element: return fmt::format("{}[{}]", array_name(node->number), x[0]);
    case Op::component: return fmt::format("({}).s{}", x[0], node->number);
    case Op::cast: return fmt::format("({}){}", name(node->type), x[0]);
    case Op::vector: return fmt::format("({})({})", name(node->type), fmt::join(x, ", "));
    case Op::select: return fmt::format("({})({} ? {} : {})", name(node->type), x[0], x[1], x[2]);
    default: break;
    }
    if (x.empty()) return fmt::format("{}({})", spelling(node->op), node->number);
    if (node->op >= Op::min) return fmt::format("{}({})", spelling(node->op), fmt::join(x, ", "));
    return fmt::format("({} {} {})", x[0], spelling(node->op), x[1]);
  }

  std::string assignment(const Statement& s) const {
    return fmt::format("{} = {}", expression(s.target), expression(s.value));
  }

  std::string call(const Statement& s) const {
    std::vector<std::string> values;
    values.reserve(program_.arrays.size() + program_.arguments.size() + s.arguments.size());
    for (size_t i = 0; i < program_.arrays.size(); ++i) values.push_back(array_name(i));
    for (size_t i = 0; i < program_.arguments.size(); ++i) values.push_back(fmt::format("arg{}", i));
    for (const Expr& argument : s.arguments) values.push_back(expression(argument));
    return fmt::format("{} = helper{}({});", expression(s.target), s.number, fmt::join(values, ", "));
  }

  void nested(const std::string& head, const Statement& body) {
    line(head);
    ++depth_;
    statement(body);
    --depth_;
  }

  void statement(const Statement& s) {
    switch (s.kind) {
    case Kind::block:
    case Kind::optional:
      for (const Statement& child : s.children) statement(child);
      return;
    case Kind::assign: return line(assignment(s) + ";");
    case Kind::atomic:
      return line(fmt::format("atomic_{}(&{}, {});", atomic_spelling(s.op), expression(s.target),
                              expression(s.value)));
    case Kind::call: return line(call(s));
    case Kind::branch:
      nested(fmt::format("if ({}) {{", expression(s.value)), s.children[0]);
      if (!s.children[1].children.empty()) nested("} else {", s.children[1]);
      return line("}");
    case Kind::for_loop:
      if (s.rolled) line("#pragma nounroll");
      nested(fmt::format("for (; {}; {}) {{", expression(s.value), assignment(s.children[1])), s.children[0]);
      return line("}");
    case Kind::do_loop:
      nested("do {", s.children[0]);
      return line(fmt::format("}} while ({}, {});", assignment(s.children[1]), expression(s.value)));
    case Kind::choice:
      line(fmt::format("switch ({}) {{", expression(s.value)));
      for (size_t i = 0; i + 1 < s.children.size(); ++i)
        nested(fmt::format("case {}:", i * s.number), s.children[i]);
      nested("default:;", s.children.back());
      return line("}");
    case Kind::break_out: return line("break;");
    case Kind::continue_loop: return line("continue;");
    case Kind::return_value:
      return line(s.value ? fmt::format("return {};", expression(s.value)) : "return;");
    case Kind::go_to: return line(fmt::format("goto label{};", s.number));
    case Kind::label: return line(fmt::format("label{}:;", s.number));
    case Kind::sync: return line(spelling(s.sync));
    }
  }

  void function(size_t index) {
    const Function& function = program_.functions[index];
    const bool is_kernel = &function == &program_.functions.back();
    std::vector<std::string> parameters, locals;
    for (size_t i = 0; i < program_.arrays.size(); ++i) {
      constexpr std::array spaces = {"global const", "global", "local", "local", "private"};
      const Array& array = program_.arrays[i];
      const std::string type = fmt::format("{} {}{}", spaces.at(size_t(array.space)),
                                           array.is_volatile ? "volatile " : "", name(array.type));
      if (is_kernel && !array.is_global() && array.space != Space::dynamic_local) {
        locals.push_back(fmt::format("{} {}[{}];", type, array_name(i), array.size));
      } else if (is_kernel && array.is_indirect) {
        parameters.push_back(fmt::format("{}* global* address{} /*{}*/", type, i, array.size));
        locals.push_back(fmt::format("{}* {} = *address{};", type, array_name(i), i));
      } else {
        parameters.push_back(fmt::format("{}* {} /*{}*/", type, array_name(i), array.size));
      }
    }
    for (size_t i = 0; i < program_.arguments.size(); ++i) parameters.push_back(fmt::format("int arg{}", i));
    for (int variable : function.parameters) parameters.push_back(declaration(variable));
    for (int variable : function.locals) locals.push_back(declaration(variable) + ";");

    const std::string head =
        is_kernel ? attribute(program_.launch) + "kernel void test" : fmt::format("ulong helper{}", index);
    line(fmt::format("{}{}({}) {{", function.noinline ? "__attribute__((noinline, cold)) " : "", head,
                     fmt::join(parameters, ", ")));
    nested(fmt::format("  {}", fmt::join(locals, " ")), function.body);
    line("}");
  }

  const Program& program_;
  std::string text_;
  int depth_ = 0;
};

}  // namespace

std::string print(const Program& program) { return Printer(program).source(); }

}  // namespace random_kernel
