#pragma once

#include <filesystem>

#include "core/program/compiler.h"
#include "test/catch.h"

namespace tercel::test {

template <class T>
T value_of(Result<T> result) {
  if (!result) FAIL(result.error().message);
  return std::move(*result);
}

// The message of an error that must be of this kind.
template <class T>
std::string refusal(const Result<T>& result, Errc kind) {
  REQUIRE(!result.has_value());
  INFO(result.error().message);
  CHECK(result.error().kind == kind);
  return result.error().message;
}

// A file that the build made.
Blob sample(const char* name);

// For gfx1030, with the extensions that every device has.
BuildRequest request_for(std::string source, std::vector<std::string> options = {},
                         BinaryKind output = BinaryKind::executable);

// The binary of a build that must succeed, and the log of one that must not.
Blob built(const BuildRequest& request);
std::string failure_log(const BuildRequest& request, BuildResult::Outcome = BuildResult::Outcome::failed);

KernelInfo only_kernel(Bytes container, std::string_view arch = "gfx1030");
bool has_hidden(const KernelInfo& kernel, std::string_view kind);

// Through OpenCL: links the binaries, or loads the one executable, and gives what one work-item of
// `kernel void answer(global int*)` writes.
int answer_of(const std::vector<Blob>& binaries);

}  // namespace tercel::test
