// Runs small OpenCL kernels.
#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <memory>
#include <span>
#include <string>
#include <vector>

// A built program. A failed call fails the test.
class Program {
 public:
  explicit Program(const std::string& source, const std::string& options = "");

  // Each argument is a buffer that is copied in before the run and out after it.
  void run(const std::string& kernel, size_t items, const std::vector<std::span<std::byte>>& arguments) const;

 private:
  std::unique_ptr<_cl_program, decltype(&clReleaseProgram)> program_;
};

// One kernel for each expression in the operands a, b and c. `prelude` defines their type, In, and Out.
class Expressions {
 public:
  Expressions(const std::string& prelude, const std::vector<std::string>& expressions,
              const std::string& options = "");

  template <class Out, class In>
  std::vector<Out> evaluate(size_t index, std::vector<In> a, std::vector<In> b, std::vector<In> c) const {
    std::vector<Out> out(a.size());
    auto bytes = [](auto& values) { return std::as_writable_bytes(std::span(values)); };
    program_.run("k" + std::to_string(index), out.size(), {bytes(out), bytes(a), bytes(b), bytes(c)});
    return out;
  }

 private:
  Program program_;
};

template <class Row>
std::vector<std::string> expressions_of(const std::vector<Row>& rows) {
  std::vector<std::string> expressions;
  expressions.reserve(rows.size());
  for (const Row& row : rows) expressions.push_back(row.expression);
  return expressions;
}
