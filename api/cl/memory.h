// Buffers and sub-buffers. A buffer has one address, which all devices of its context reach.
#pragma once

#include "api/cl/context.h"

namespace tercel::cl {

// A part of a buffer that the program has mapped.
struct Mapping {
  Range host;    // what the program sees
  Range mapped;  // the buffer's own bytes: the same, where the host reaches them
  bool writable;
};

class Buffer : public Object<Buffer, cl_mem, CL_INVALID_MEM_OBJECT> {
 public:
  static constexpr std::string_view noun = "memory object";

  // `owned` says that the storage was allocated for this buffer.
  Buffer(Ref<Context> context, cl_mem_flags flags, std::vector<cl_mem_properties> properties, Range storage,
         bool owned, void* host_pointer);
  Buffer(Ref<Buffer> parent, cl_mem_flags flags, Range storage);
  ~Buffer();

  const Buffer& root() const { return parent ? *parent : *this; }
  size_t offset() const { return storage.data - root().storage.data; }

  // Fails unless the part lies inside the buffer.
  Result<Range> part(size_t offset, size_t size) const;

  // Checks CL_MAP_READ and CL_MAP_WRITE against the buffer's CL_MEM_HOST_… flags.
  Status check_host_access(cl_map_flags access) const;

  void add_mapping(Mapping mapping);
  Result<Mapping> take_mapping(const void* address);
  size_t mapping_count();

  const Ref<Context> context;
  const Ref<Buffer> parent;
  const cl_mem_flags flags;
  const std::vector<cl_mem_properties> properties;
  const Range storage;
  std::byte* const host_pointer;  // of CL_MEM_USE_HOST_PTR, or null
  DestructorCallbacks<cl_mem> on_destroy;

 private:
  const bool owned_ = false;
  std::mutex mutex_;
  std::vector<Mapping> mappings_;
};

}  // namespace tercel::cl
