// Runs ld.lld, as a child process because the library resets LLVM's global options. All of its files are in
// memory, so linking needs no folder with space in it, and leaves nothing behind.

#include <fcntl.h>
#include <llvm/ADT/StringExtras.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "compiler/link/linker.h"
#include "core/base/environment.h"
#include "core/base/file_descriptor.h"
#include "core/base/write_file.h"

namespace tercel::linking {
namespace {

using namespace llvm;

// Its number is never that of a standard stream, which the program may have closed.
Result<Descriptor> file_with(Bytes bytes) {
  if (bytes.size() > file_size_limit())
    return fail(Errc::system, "the linker's input of {} bytes is over the process's limit on a file's size",
                bytes.size());
  const Descriptor first(memfd_create("tercel-linker", MFD_CLOEXEC));
  Descriptor file(first.number() < 0 ? -1 : fcntl(first.number(), F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
  if (file.number() < 0)
    return fail(Errc::system, "cannot make a file for the linker: {}",
                std::generic_category().message(errno));
  TRY(file.write(bytes, 0));
  return file;
}

std::string path_of(const Descriptor& file) { return fmt::format("/proc/self/fd/{}", file.number()); }

struct Files {
  std::vector<Descriptor> inputs;
  Descriptor output, log;
};

// Gives the status from waitpid(), or 0 if the program ignores SIGCHLD.
Result<int> run(std::vector<std::string>& command, const Files& files) {
  std::vector<char*> words;
  words.reserve(command.size() + 1);
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, files.output.number(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, files.log.number(), STDERR_FILENO);
  // Duplicating a descriptor onto itself keeps it open in the child.
  for (const Descriptor& input : files.inputs)
    posix_spawn_file_actions_adddup2(&actions, input.number(), input.number());
  pid_t child = 0;
  char* environment[] = {nullptr};
  const int error = posix_spawn(&child, words[0], &actions, nullptr, words.data(), environment);
  posix_spawn_file_actions_destroy(&actions);
  if (error) return fail(Errc::system, "cannot run {}: {}", words[0], std::generic_category().message(error));

  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  return status;
}

// What the linker printed, with each input called by its place in the list.
Result<std::string> messages_in(const Files& files) {
  std::string text = StringRef(text_of(TRY(files.log.read_all()))).trim().str();
  // The last come first, so that descriptor 10 is not taken for 1.
  for (size_t place = files.inputs.size(); place > 0; --place)
    text = join(to_vector(split(text, path_of(files.inputs[place - 1]))), fmt::format("input{}", place));
  return text;
}

}  // namespace

Result<Blob> link_objects(ArrayRef<Bytes> inputs, ArrayRef<std::string> options) {
  Files files{.output = TRY(file_with({})), .log = TRY(file_with({}))};
  std::vector<std::string> command{toolchain_path(TERCEL_LINKER), "--threads=1"};
  append_range(command, options);
  for (Bytes input : inputs) command.push_back(path_of(files.inputs.emplace_back(TRY(file_with(input)))));
  command.insert(command.end(), {"-o", "-"});

  const int status = TRY(run(command, files));
  if (status == 0 && files.output.size() > 0) return files.output.read_all();
  if (WIFSIGNALED(status))
    return fail(Errc::system, "{} failed: {}", command[0], strsignal(WTERMSIG(status)));
  return fail(Errc::system, "{} failed: {}", command[0], TRY(messages_in(files)));
}

}  // namespace tercel::linking
