// Building, compiling and linking. Each finishes, and calls its callback, before it returns.
#include "api/cl/platform/platform.h"
#include "api/cl/program/program.h"
#include "core/base/words.h"

namespace tercel::cl {
namespace {

// One call's options and callback, and its codes for bad options and for failure.
struct Job {
  const char* options;
  void (*callback)(cl_program, void*);
  void* user_data;
  cl_int bad_options, failure;

  std::string options_text() const { return options ? options : ""; }
};

// Makes one device's binary and executable. The Build starts with the options, and the binary that the
// program was created with.
using Step = std::function<Status(const Device&, Build&)>;

// The line of a log that says most about a failure.
std::string_view first_error(std::string_view log) {
  size_t error = log.find("error");
  if (error != std::string_view::npos) log.remove_prefix(log.rfind('\n', error) + 1);
  return log.substr(0, log.find('\n'));
}

Result<BuildRequest> request_for(const Job& job, const Device& device, BinaryKind output) {
  BuildRequest request{.arch = device.info.arch, .output = output};
  Result<std::vector<std::string>> options = split_options(job.options_text());
  if (!options) return refuse(job.bad_options, "{}", options.error().message);
  request.options = std::move(*options);
  for (const auto& list : {extensions(), language_features()})
    for (const cl_name_version& item : list) request.extensions.emplace_back(item.name);
  return request;
}

Status run_compiler(const Job& job, const BuildRequest& request, Build& build) {
  BuildResult result = TRY(compiler().build(request));
  build.log = std::move(result.log);
  if (result.outcome != BuildResult::Outcome::built)
    return refuse(result.outcome == BuildResult::Outcome::bad_options ? job.bad_options : job.failure, "{}",
                  first_error(build.log));
  build.binary = std::make_shared<Binary>(request.output, std::move(result.binary));
  return {};
}

Status compile(const Job& job, const Device& device, const Program& program, BinaryKind output,
               const std::vector<SourceFile>& headers, Build& build) {
  BuildRequest request = TRY(request_for(job, device, output));
  // To the compiler, no text means no source.
  request.source = program.source.empty() ? "\n" : program.source;
  request.headers = headers;
  // A program that gives no options at all has them on other runtimes, and some rely on that.
  build.describes_arguments = !job.options || std::ranges::count(request.options, "-cl-kernel-arg-info");
  if (program.origin == Program::Origin::assembly)
    request.options.insert(request.options.begin(), {"-x", "assembler"});
  return run_compiler(job, request, build);
}

Status link(const Job& job, const Device& device, const std::vector<Ref<Binary>>& inputs, Build& build) {
  BuildRequest request = TRY(request_for(job, device, BinaryKind::executable));
  if (std::ranges::count(request.options, "-create-library")) request.output = BinaryKind::library;
  for (const Ref<Binary>& input : inputs) request.objects.emplace_back(input->bytes);
  return run_compiler(job, request, build);
}

Status run_step(const Step& step, const Device& device, Build& build) {
  TRY(step(device, build));
  return load_executable(device, build);
}

// Builds for every device, even after one has failed. Any failure leaves its cause in the log.
Status run(const Job& job, Program& program, const DeviceList& devices, const Step& step) {
  TRY(program.begin_builds(devices));
  Status outcome;
  for (const Ref<Device>& device : devices) {
    Build build = program.origin == Program::Origin::binary ? program.build_for(*device) : Build();
    build.options = job.options_text();
    build.log.clear();
    Status built = catching([&] { return run_step(step, *device, build); });
    build.status = built ? CL_BUILD_SUCCESS : CL_BUILD_ERROR;
    if (!built) {
      const Error& error = built.error();
      if (!build.log.contains(error.message)) build.log += "error: " + error.message + "\n";
      outcome = refuse(error.api_code ? error.api_code : job.failure, "{}", error.message);
    }
    program.set_build(*device, std::move(build));
  }
  if (job.callback) job.callback(program.handle(), job.user_data);
  return outcome;
}

Result<std::vector<SourceFile>> read_headers(cl_uint count, const cl_program* programs, const char** names) {
  TRY(check_list(count, programs, "headers"));
  TRY(check_list(count, static_cast<const void*>(names), "header names"));
  std::vector<SourceFile> headers;
  for (cl_uint i = 0; i < count; ++i) {
    Ref<Program> header = TRY(Program::from(programs[i]));
    if (!names[i]) return refuse(CL_INVALID_VALUE, "the name of header {} is null", i);
    if (header->origin != Program::Origin::source)
      return refuse(CL_INVALID_OPERATION, "the header '{}' has no source", names[i]);
    // Of headers with one name, the first counts.
    if (std::ranges::count(headers, names[i], &SourceFile::name) == 0)
      headers.push_back({names[i], header->source});
  }
  return headers;
}

using LinkInputs = std::map<const Device*, std::vector<Ref<Binary>>>;

// A device takes part if all the programs are compiled for it, and is left out if none is.
Result<LinkInputs> gather_inputs(const DeviceList& devices, std::span<const cl_program> handles) {
  LinkInputs inputs;
  for (const Ref<Device>& device : devices) {
    std::vector<Ref<Binary>> binaries;
    for (cl_program handle : handles) {
      Build build = TRY(Program::from(handle))->build_for(*device);
      if (build.status == CL_BUILD_IN_PROGRESS)
        return refuse(CL_INVALID_OPERATION, "an input is still being built");
      if (build.binary && build.binary->kind != BinaryKind::executable) binaries.push_back(build.binary);
    }
    if (binaries.empty()) continue;
    if (binaries.size() != handles.size())
      return refuse(CL_INVALID_OPERATION, "only {} of the {} inputs are compiled objects or libraries",
                    binaries.size(), handles.size());
    inputs[device.get()] = std::move(binaries);
  }
  if (inputs.empty()) return refuse(CL_INVALID_OPERATION, "no input is a compiled object or a library");
  return inputs;
}

}  // namespace

extern "C" {

cl_int clBuildProgram(cl_program handle, cl_uint device_count, const cl_device_id* device_handles,
                      const char* options, void (*callback)(cl_program, void*), void* user_data) {
  return entry(__func__, [&]() -> Status {
    Ref<Program> program = TRY(Program::from(handle));
    DeviceList devices = TRY(choose_devices(program->devices, device_count, device_handles, Program::noun));
    TRY(check_callback(callback, user_data));
    if (program->origin == Program::Origin::link)
      return refuse(CL_INVALID_OPERATION, "a program made by clLinkProgram cannot be built");
    Job job{options, callback, user_data, CL_INVALID_BUILD_OPTIONS, CL_BUILD_PROGRAM_FAILURE};
    return run(job, *program, devices, [&](const Device& device, Build& build) -> Status {
      if (!build.binary) return compile(job, device, *program, BinaryKind::executable, {}, build);
      if (build.binary->kind != BinaryKind::executable) return link(job, device, {build.binary}, build);
      return {};
    });
  });
}

cl_int clCompileProgram(cl_program handle, cl_uint device_count, const cl_device_id* device_handles,
                        const char* options, cl_uint header_count, const cl_program* header_programs,
                        const char** header_names, void (*callback)(cl_program, void*), void* user_data) {
  return entry(__func__, [&]() -> Status {
    Ref<Program> program = TRY(Program::from(handle));
    DeviceList devices = TRY(choose_devices(program->devices, device_count, device_handles, Program::noun));
    std::vector<SourceFile> headers = TRY(read_headers(header_count, header_programs, header_names));
    TRY(check_callback(callback, user_data));
    if (program->origin != Program::Origin::source)
      return refuse(CL_INVALID_OPERATION, "the program has no OpenCL C source");
    Job job{options, callback, user_data, CL_INVALID_COMPILER_OPTIONS, CL_COMPILE_PROGRAM_FAILURE};
    return run(job, *program, devices, [&](const Device& device, Build& build) {
      return compile(job, device, *program, BinaryKind::object, headers, build);
    });
  });
}

cl_program clLinkProgram(cl_context handle, cl_uint device_count, const cl_device_id* device_handles,
                         const char* options, cl_uint input_count, const cl_program* input_handles,
                         void (*callback)(cl_program, void*), void* user_data, cl_int* error) {
  // A link that fails still returns its program, which holds the log.
  cl_program linked = nullptr;
  cl_int code = entry(__func__, [&]() -> Status {
    Ref<Context> context = TRY(Context::from(handle));
    DeviceList devices = TRY(choose_devices(context->devices, device_count, device_handles, Context::noun));
    if (!input_count || !input_handles) return refuse(CL_INVALID_VALUE, "the list of inputs is empty");
    TRY(check_callback(callback, user_data));
    LinkInputs inputs = TRY(gather_inputs(devices, {input_handles, input_count}));
    auto program = std::make_shared<Program>(context, devices, Program::Origin::link);
    std::erase_if(devices, [&](const Ref<Device>& device) { return !inputs.contains(device.get()); });
    linked = Program::publish(program);
    Job job{options, callback, user_data, CL_INVALID_LINKER_OPTIONS, CL_LINK_PROGRAM_FAILURE};
    Status outcome = run(job, *program, devices, [&](const Device& device, Build& build) {
      return link(job, device, inputs[&device], build);
    });
    if (!outcome && code_of(outcome.error()) != job.failure)
      TRY(Program::release(std::exchange(linked, nullptr)));
    return outcome;
  });
  if (error) *error = code;
  return linked;
}

}  // extern "C"
}  // namespace tercel::cl
