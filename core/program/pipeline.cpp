// Runs lists of the toolchain's steps, and reads the metadata that it gives.

#include <algorithm>
#include <cstdlib>

#include "core/formats/container.h"
#include "core/program/hsail.h"
#include "core/program/toolchain.h"

namespace tercel {
namespace {

Result<SourceFile> logged(Result<Blob> output, std::string name, std::string& log) {
  if (output) return SourceFile{std::move(name), std::string(text_of(*output))};
  log += fmt::format("error: {}\n", output.error().message);
  return fail(Errc::compile_failed, "{}", output.error().message);
}

// A module says which profile it is for, and the finalizer asks to be told.
Result<Blob> finalize_either_profile(Bytes brig, const std::string& arch) {
  using enum FinalizeResult::Outcome;
  FinalizeRequest request{.modules = {brig}, .arch = arch};
  FinalizeResult result = TRY(compiler().finalize(request));
  request.full_profile = true;
  if (result.outcome == incompatible) result = TRY(compiler().finalize(request));
  if (result.outcome != done) return fail(Errc::compile_failed, "{}", result.cause);
  return compiler().export_binary(result.code_object);
}

Result<BuildResult> run_within_limit(const StepRequest& request) {
  for (const auto& [name, text] : request.inputs)
    if (text.size() > max_container_bytes)
      return fail(Errc::invalid_code, "{} has {} bytes; the limit is {}", name, text.size(),
                  max_container_bytes);
  return toolchain().run(request);
}

}  // namespace

const MetadataNode& MetadataNode::operator[](std::string_view key) const {
  auto found = std::ranges::find(keys, key, &MetadataNode::text);
  return found == keys.end() ? immortal<MetadataNode>() : items[found - keys.begin()];
}

uint64_t MetadataNode::number() const { return std::strtoull(text.c_str(), nullptr, 10); }

Result<SourceFile> Pipeline::run(std::span<const Step> steps, std::vector<SourceFile> inputs) {
  using enum BuildResult::Outcome;
  StepRequest request = settings;
  request.inputs = std::move(inputs);
  const std::string name = request.inputs.empty() ? "" : request.inputs.front().name;
  for (Step step : steps) {
    request.step = step;
    Result<BuildResult> result = run_within_limit(request);
    if (!result) return logged(Failure(result.error()), name, log);
    log += result->log;
    if (result->outcome != built)
      return fail(result->outcome == bad_options ? Errc::invalid_argument : Errc::compile_failed, "{}",
                  result->log.substr(0, result->log.find_last_not_of('\n') + 1));
    request.inputs.assign(1, {name, std::string(text_of(result->binary))});
  }
  return std::move(request.inputs.front());
}

Result<SourceFile> Pipeline::run(std::initializer_list<Step> steps, SourceFile input) {
  return run(std::span(steps), std::vector{std::move(input)});
}

Result<SourceFile> Pipeline::finalize(const SourceFile& brig) {
  return logged(finalize_either_profile(bytes_of(brig.text), settings.target), brig.name, log);
}

}  // namespace tercel
