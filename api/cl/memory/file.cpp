// cl_amd_liquid_flash: transfers between a file and a buffer.
#include "core/memory/file_transfer.h"

#include <filesystem>
#include <set>

#include "api/cl/answer.h"
#include "api/cl/platform/amd.h"
#include "api/cl/queue/submission.h"

namespace tercel::cl {
namespace {

// The smallest sector of any disk, so offsets that suit another runtime suit this one.
constexpr uint64_t block_bytes = 512;
constexpr uint64_t max_file_bytes = INT64_MAX;

using Access = tercel::File::Access;

class File : public Object<File, cl_file_amd, CL_INVALID_FILE_OBJECT_AMD>,
             public std::enable_shared_from_this<File> {
 public:
  static constexpr std::string_view noun = "file object";

  File(Ref<Context> context, Ref<tercel::File> core) : context(std::move(context)), core(std::move(core)) {}

  tercel::File::Route route() const { return {*context->copies, context->staging}; }

  // The size once the writes enqueued so far have run.
  Result<uint64_t> expected_size() {
    std::lock_guard lock(mutex_);
    uint64_t size = TRY(core->size());
    return write_ends_.empty() ? size : std::max(size, *write_ends_.rbegin());
  }

  // The write counts for as long as the result is held.
  Ref<void> expect_write(uint64_t end) {
    std::unique_lock lock(mutex_);
    auto place = write_ends_.insert(end);
    lock.unlock();
    return {nullptr, [self = shared_from_this(), place](void*) {
              std::lock_guard lock(self->mutex_);
              self->write_ends_.erase(place);
            }};
  }

  const Ref<Context> context;
  const Ref<tercel::File> core;

 private:
  std::mutex mutex_;
  std::multiset<uint64_t> write_ends_;
};

Result<Access> access_of(cl_file_flags_amd flags) {
  switch (flags) {
  case CL_FILE_READ_ONLY_AMD: return Access::read;
  case CL_FILE_WRITE_ONLY_AMD: return Access::write;
  case CL_FILE_READ_WRITE_AMD: return Access::read_write;
  default: return refuse(CL_INVALID_VALUE, "the file flags are {:#x}, not one of 1, 2 and 4", flags);
  }
}

// In UTF-8, whatever the locale.
Result<std::string> path_of(const wchar_t* name) {
  if (!name) return refuse(CL_INVALID_VALUE, "the file's name is null");
  try {
    return std::filesystem::path(std::u32string(name, name + std::wcslen(name))).string();
  } catch (const std::filesystem::filesystem_error&) {
    return refuse(CL_INVALID_VALUE, "the file's name is not Unicode");
  }
}

struct Transfer {
  Ref<File> file;
  uint64_t offset;  // in the file
  Range range;
  uint64_t file_size;  // as expected when the transfer runs
};

// A size need not be whole blocks if the transfer reaches the end of the file.
Result<Transfer> check_transfer(Submission& submission, Access access, cl_mem buffer_handle,
                                size_t buffer_offset, size_t size, cl_file_amd file_handle, size_t offset) {
  Buffer* buffer = TRY(submission.use(buffer_handle));
  Ref<File> file = TRY(File::from(file_handle));
  TRY(submission.context().check_owns(*file));
  bool reads = access == Access::read;
  if (file->core->access != access && file->core->access != Access::read_write)
    return refuse(CL_INVALID_OPERATION, "{} is not open for {}", file->core->path,
                  reads ? "reading" : "writing");
  TRY(buffer->check_host_access(reads ? CL_MAP_WRITE : CL_MAP_READ));
  Range range = TRY(buffer->part(buffer_offset, size));
  if (offset > max_file_bytes - size)
    return refuse(CL_INVALID_VALUE, "{} bytes at offset {} are past the largest file", size, offset);
  uint64_t file_size = TRY(file->expected_size());
  if (buffer_offset % block_bytes || offset % block_bytes ||
      (size % block_bytes && offset + size < file_size))
    return refuse(CL_INVALID_VALUE, "the offsets {} and {} and the size {} must be multiples of {}",
                  buffer_offset, offset, size, block_bytes);
  return Transfer{std::move(file), offset, std::move(range), file_size};
}

// What the file's last block lacks is read as zeros.
Status add_read(Submission& submission, const Transfer& transfer) {
  auto& [file, offset, range, file_size] = transfer;
  if (offset + range.size > align_up(file_size, block_bytes))
    return refuse(CL_INVALID_VALUE, "{} bytes at offset {} run past the end of the {} bytes of {}",
                  range.size, offset, file_size, file->core->path);
  if (range.size == 0) return {};
  Range data = TRY(range.slice(0, std::min(range.size, file_size - offset)));
  submission.add(HostCall{[file, offset, data] { return file->core->read(offset, data, file->route()); }});
  if (data.size < range.size)
    submission.add(Fill::linear(TRY(range.slice(data.size, range.size - data.size)), Blob(1)));
  return {};
}

void add_write(Submission& submission, const Transfer& transfer) {
  if (transfer.range.size == 0) return;
  Ref<void> expected = transfer.file->expect_write(transfer.offset + transfer.range.size);
  submission.add(HostCall{[transfer, expected] {
    return transfer.file->core->write(transfer.offset, transfer.range, transfer.file->route());
  }});
}

}  // namespace

extern "C" {

cl_file_amd clCreateSsgFileObjectAMD(cl_context handle, cl_file_flags_amd flags, const wchar_t* name,
                                     cl_int* error) {
  return entry(__func__, error, [&]() -> Result<cl_file_amd> {
    Ref<Context> context = TRY(Context::from(handle));
    Access access = TRY(access_of(flags));
    Ref<tercel::File> core = TRY(tercel::File::open(TRY(path_of(name)), access));
    return File::publish(std::make_shared<File>(context, core));
  });
}

cl_int clRetainSsgFileObjectAMD(cl_file_amd handle) {
  return entry(__func__, [&] { return File::retain(handle); });
}

cl_int clReleaseSsgFileObjectAMD(cl_file_amd handle) {
  return entry(__func__, [&] { return File::release(handle); });
}

cl_int clGetSsgFileObjectInfoAMD(cl_file_amd handle, cl_file_info_amd query, size_t capacity, void* value,
                                 size_t* size) {
  return entry(__func__, [&]() -> Status {
    Ref<File> file = TRY(File::from(handle));
    Answer out{capacity, value, size};
    switch (query) {
    case CL_FILE_BLOCK_SIZE_AMD: return out.put<cl_uint>(block_bytes);
    case CL_FILE_SIZE_AMD: return out.put<cl_ulong>(TRY(file->core->size()));
    default: return unknown_query(query);
    }
  });
}

cl_int clEnqueueReadSsgFileAMD(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t buffer_offset,
                               size_t size, cl_file_amd file, size_t file_offset, cl_uint wait_count,
                               const cl_event* waits, cl_event* event) {
  return entry(__func__, [&]() -> Status {
    Submission submission = TRY(Submission::begin(queue, {wait_count, waits}));
    TRY(add_read(submission, TRY(check_transfer(submission, Access::read, buffer, buffer_offset, size, file,
                                                file_offset))));
    return submission.submit(CL_COMMAND_READ_SSG_FILE_AMD, event, blocking);
  });
}

cl_int clEnqueueWriteSsgFileAMD(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t buffer_offset,
                                size_t size, cl_file_amd file, size_t file_offset, cl_uint wait_count,
                                const cl_event* waits, cl_event* event) {
  return entry(__func__, [&]() -> Status {
    Submission submission = TRY(Submission::begin(queue, {wait_count, waits}));
    add_write(submission,
              TRY(check_transfer(submission, Access::write, buffer, buffer_offset, size, file, file_offset)));
    return submission.submit(CL_COMMAND_WRITE_SSG_FILE_AMD, event, blocking);
  });
}

}  // extern "C"
}  // namespace tercel::cl
