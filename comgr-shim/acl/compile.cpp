// Compiling, linking and disassembling.

#include <algorithm>

#include "comgr-shim/acl/metadata.h"
#include "core/base/words.h"
#include "core/formats/target.h"
#include "core/program/toolchain.h"

namespace tercel::acl {
namespace {

using enum Step;

// In the order in which code passes through them. Only host code must pass through assembly.
constexpr aclSections stages[] = {aclSOURCE, aclLLVMIR, aclCODEGEN, aclTEXT};

// They steered AMD's retired tools, or ask for what is always so.
bool has_no_effect(std::string_view option) {
  constexpr std::string_view prefixes[] = {"-fbin-",
                                           "-fno-bin-",
                                           "-frontend=",
                                           "-legacy",
                                           "-m64",
                                           "-Wf,",
                                           "-Wb,",
                                           "-Wh,",
                                           "-O4",
                                           "-O5",
                                           "-cl-internal-kernel",
                                           "-create-library",
                                           "-enable-link-options"};
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return option.starts_with(prefix); });
}

// Works on copies, so a binary changes only if the whole call succeeds.
class Job {
 public:
  explicit Job(Binary& binary) : binary_(binary), contents_(binary.contents), caps_(binary.caps()) {}

  // The log is the compiler's and the callback's, whatever the outcome.
  static Status run(aclCompiler* compiler, aclBinary* handle, aclLogFunction callback,
                    const std::function<Status(Job&)>& work) {
    const Ref<Session> session = TRY(Session::from(compiler));
    const Ref<Binary> binary = TRY(Binary::from(handle));
    Job job(*binary);
    const Status status = work(job);
    std::string& log = job.pipeline_.log;
    if (!status && !log.contains(status.error().message))
      log += fmt::format("error: {}\n", status.error().message);
    session->set_log(log);
    if (status) std::tie(binary->contents, binary->caps()) = std::pair(std::move(job.contents_), job.caps_);
    if (callback && !log.empty()) callback(log.c_str(), log.size());
    return status;
  }

  Status configure(const char* text, std::string_view saved_as) {
    StepRequest& settings = pipeline_.settings;
    device_ = TRY(name_of(binary_.target()));
    settings.target = is_host() ? default_arch : device_;
    settings.options = {"-mcode-object-version=5", "-cl-kernel-arg-info", "-D__OPENCL_VERSION__=200"};
    for (const auto& [name, block] : contents_.pieces(aclHEADER))
      settings.headers.push_back({name, std::string(text_of(block.bytes()))});
    if (!text || !*text) return {};

    Result<std::vector<std::string>> options = split_options(text);
    if (!options) return refuse(ACL_INVALID_OPTION, "{}", options.error().message);
    for (const std::string& option : *options) {
      for (auto [name, cap] : {std::pair{"source", capSaveSOURCE}, {"llvmir", capSaveLLVMIR}}) {
        if (option == fmt::format("-fbin-{}", name)) caps_.flags[0] |= 1U << cap;
        if (option == fmt::format("-fno-bin-{}", name)) caps_.flags[0] &= ~(1U << cap);
      }
      if (!has_no_effect(option)) settings.options.push_back(option);
    }
    contents_.insert(aclCOMMENT, saved_as, bytes_of(text));
    return {};
  }

  Status compile(aclType from, aclType to) {
    const aclSections last = TRY(section_for(to == ACL_TYPE_DEFAULT ? ACL_TYPE_ISA : to));
    const aclSections first = from == ACL_TYPE_DEFAULT ? furthest_up_to(last) : TRY(section_for(from));
    auto is_x86 = [](aclType type) { return type == ACL_TYPE_X86_TEXT || type == ACL_TYPE_X86_BINARY; };
    const bool is_gfx_input = first == aclBRIG || from == ACL_TYPE_ASM_TEXT;
    if (is_host() ? is_gfx_input : is_x86(from) || is_x86(to))
      return refuse(ACL_INVALID_BINARY, "type {} or {} is not for {}", int{from}, int{to}, device_);
    if (is_gfx_input ? last != aclTEXT : rank(first) > rank(last) || rank(last) == std::size(stages))
      return refuse(ACL_INVALID_ARG, "there is no way from type {} to type {}", int{from}, int{to});

    SourceFile code = TRY(input(contents_, first));
    if (first == aclBRIG) return keep_machine_code(TRY(judged(pipeline_.finalize(code), ACL_ISAGEN_ERROR)));
    if (from == ACL_TYPE_ASM_TEXT || (first == aclCODEGEN && last == aclTEXT)) return assemble_and_link(code);
    if (first == aclSOURCE && last != aclSOURCE)
      code = TRY(keep_ir(TRY(run({Step::compile}, code, ACL_FRONTEND_FAILURE))));
    if (last == aclLLVMIR) return convert_ir(code, to);
    if (first == last) return {};
    TRY(generate(code, last));
    if (!(caps_.flags[0] >> capSaveLLVMIR & 1)) contents_.remove(aclLLVMIR);
    return {};
  }

  Status link(std::span<aclBinary* const> libraries) {
    std::vector<SourceFile> inputs{TRY(input(contents_, aclLLVMIR))};
    for (const aclBinary* library : libraries)
      inputs.push_back(TRY(input(TRY(Binary::from(library))->contents, aclLLVMIR)));
    TRY(keep_ir(TRY(judged(pipeline_.run(std::array{link_bitcode}, std::move(inputs)), ACL_LINKER_ERROR))));
    return {};
  }

  // Keeps the listing in the binary too, as AMD's library does.
  Result<std::string> listing(const char* kernel) {
    const std::string name = kernel ? TRY(kernel_named(contents_, kernel)) : "";
    pipeline_.settings.kernel = kernel && is_host() ? fmt::format("__OpenCL_{}_kernel", name) : name;
    std::string text = TRY(run({disassemble}, TRY(input(contents_, aclTEXT)), ACL_INVALID_BINARY)).text;
    if (kernel) contents_.insert(aclINTERNAL, fmt::format("__ISA_{}_text", name), bytes_of(text));
    return text;
  }

 private:
  static size_t rank(aclSections id) { return std::ranges::find(stages, id) - stages; }

  bool is_host() const { return binary_.target().arch_id == aclX64; }

  aclSections furthest_up_to(aclSections last) const {
    aclSections furthest = contents_.has(aclBRIG) ? aclBRIG : aclSOURCE;
    for (aclSections stage : stages)
      if (rank(stage) <= rank(last) && contents_.has(stage)) furthest = stage;
    return furthest;
  }

  // Text is often given with its terminator.
  static Result<SourceFile> input(const Contents& contents, aclSections id) {
    std::string_view text = text_of(TRY(contents.section(id)));
    const bool is_binary = id == aclBRIG || id == aclTEXT || (id == aclLLVMIR && text.starts_with("BC"));
    if (!is_binary) text = text.substr(0, text.find_last_not_of('\0') + 1);
    return SourceFile{fmt::format("<{}>", section_name(id) + 1), std::string(text)};
  }

  static Result<SourceFile> judged(Result<SourceFile> made, acl_error code) {
    if (made) return made;
    return decline(made.error().kind == Errc::invalid_argument ? ACL_INVALID_OPTION : code, "{}",
                   made.error().message);
  }

  Result<SourceFile> run(std::initializer_list<Step> steps, const SourceFile& code, acl_error on_failure) {
    return judged(pipeline_.run(steps, code), on_failure);
  }

  // What was made from the earlier IR goes.
  Result<SourceFile> keep_ir(SourceFile ir) {
    contents_.replace(aclLLVMIR, bytes_of(ir.text));
    for (aclSections stale : {aclCODEGEN, aclTEXT}) contents_.remove(stale);
    if (!(caps_.flags[0] >> capSaveSOURCE & 1)) contents_.remove(aclSOURCE);
    forget_kernels(contents_);
    return ir;
  }

  Status convert_ir(const SourceFile& ir, aclType to) {
    const Step step = to == ACL_TYPE_LLVMIR_TEXT ? print_ir : link_bitcode;
    contents_.replace(aclLLVMIR, bytes_of(TRY(run({step}, ir, ACL_INVALID_BITCODE)).text));
    return {};
  }

  // Host code is made from a code object, which also has the kernels' metadata.
  Status generate(SourceFile code, aclSections last) {
    code = TRY(run({link_bitcode}, code, ACL_INVALID_BITCODE));
    pipeline_.settings.device_libraries = true;
    pipeline_.settings.options.emplace_back(whole_program_option);
    contents_.remove(aclTEXT);
    contents_.remove(aclCODEGEN);
    if (!is_host() && last == aclCODEGEN) {
      contents_.replace(aclCODEGEN, bytes_of(TRY(run({emit_assembly}, code, ACL_CODEGEN_ERROR)).text));
      return {};
    }
    code = TRY(run({link_executable}, TRY(run({emit_object}, code, ACL_CODEGEN_ERROR)), ACL_LINKER_ERROR));
    if (!is_host()) return keep_machine_code(code);

    TRY(describe_kernels(contents_, bytes_of(code.text), device_));
    pipeline_.settings.target = device_;
    code = TRY(run({translate}, code, ACL_CODEGEN_ERROR));
    if (last == aclTEXT) return assemble_and_link(code);
    contents_.replace(aclCODEGEN, bytes_of(code.text));
    return {};
  }

  Status assemble_and_link(const SourceFile& assembly) {
    pipeline_.settings.target = device_;
    const SourceFile object = TRY(run({assemble}, assembly, ACL_ISAGEN_ERROR));
    return keep_machine_code(is_host() ? object : TRY(run({link_executable}, object, ACL_LINKER_ERROR)));
  }

  Status keep_machine_code(const SourceFile& code) {
    contents_.replace(aclTEXT, bytes_of(code.text));
    return is_host() ? Status() : describe_kernels(contents_, bytes_of(code.text), device_);
  }

  Binary& binary_;
  Contents contents_;
  aclDevCaps caps_;
  std::string device_;
  Pipeline pipeline_;
};

}  // namespace
}  // namespace tercel::acl

using namespace tercel;
using namespace tercel::acl;

acl_error aclCompile(aclCompiler* compiler, aclBinary* binary, const char* options, aclType from, aclType to,
                     aclLogFunction log) {
  return entry(__func__, [&] {
    return Job::run(compiler, binary, log, [&](Job& job) -> Status {
      TRY(job.configure(options, "__OpenCL_compiler_options"));
      return job.compile(from, to);
    });
  });
}

acl_error aclLink(aclCompiler* compiler, aclBinary* binary, unsigned count, aclBinary** libraries,
                  aclType type, const char* options, aclLogFunction log) {
  return entry(__func__, [&] {
    return Job::run(compiler, binary, log, [&](Job& job) -> Status {
      if (count) TRY(require(libraries, "the list of libraries"));
      if (type != ACL_TYPE_LLVMIR_BINARY)
        return refuse(ACL_UNSUPPORTED, "only LLVM bitcode links, not type {}", int{type});
      TRY(job.configure(options, "__OpenCL_linker_options"));
      return job.link({libraries, count});
    });
  });
}

// A section holds one program, so the name chooses nothing.
acl_error aclConvertType(aclCompiler* compiler, aclBinary* binary, const char* /*name*/, aclType from) {
  return entry(__func__, [&] {
    return Job::run(compiler, binary, nullptr, [&](Job& job) -> Status {
      TRY(job.configure(nullptr, ""));
      switch (from) {
      case ACL_TYPE_LLVMIR_TEXT: return job.compile(from, ACL_TYPE_LLVMIR_BINARY);
      case ACL_TYPE_LLVMIR_BINARY: return job.compile(from, ACL_TYPE_LLVMIR_TEXT);
      case ACL_TYPE_X86_TEXT: return job.compile(from, ACL_TYPE_X86_BINARY);
      default: return refuse(ACL_UNSUPPORTED, "type {} has no other form to be converted to", int{from});
      }
    });
  });
}

acl_error aclDisassemble(aclCompiler* compiler, aclBinary* binary, const char* kernel, aclLogFunction print) {
  return entry(__func__, [&]() -> Status {
    std::string text;
    TRY(Job::run(compiler, binary, nullptr,
                 [&](Job& job) -> Status { return put(&text, TRY(job.listing(kernel))); }));
    if (print) print(text.c_str(), text.size());
    return {};
  });
}
