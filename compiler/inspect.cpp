#include "compiler/inspect.h"

#include "compiler/container/bundle.h"
#include "compiler/container/code_object.h"

namespace tercel {

Result<std::vector<std::string>> list_targets(Bytes container) {
  if (!is_bundle(container)) return std::vector{TRY(read_code_object({container})).info.target};
  Bundle bundle = TRY(read_bundle(container));
  std::vector<std::string> targets;
  std::ranges::transform(bundle.entries, std::back_inserter(targets), &BundleEntry::target);
  return targets;
}

Result<std::vector<KernelReport>> inspect_kernels(const InspectRequest& request) {
  CodeObject object = TRY(read_code_object(request.source));
  const bool has_bitcode = !object.bitcode.empty();

  std::vector<KernelReport> reports;
  for (const KernelInfo& kernel : object.info.kernels) {
    KernelReport report{.name = kernel.name, .has_bitcode = has_bitcode};
    report.checked = !has_bitcode && reports.size() % request.every == 0;
    if (report.checked) report.problem = "it has no bitcode";
    reports.push_back(std::move(report));
  }
  return reports;
}

}  // namespace tercel
