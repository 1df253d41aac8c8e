// The part of an event that several processes see.
#pragma once

#include "api/hip/device/context.h"
#include "core/base/file_descriptor.h"

namespace tercel::hip {

// Any process may record it, and all see the latest record. Thread-safe.
class SharedEvent : public std::enable_shared_from_this<SharedEvent>, Pinned {
 public:
  static Result<Ref<SharedEvent>> create();
  static Result<Ref<SharedEvent>> open(const FileName& name);

  struct Page;
  SharedEvent(Descriptor file, Page& page) : file_(std::move(file)), page_(page) {}
  ~SharedEvent();

  FileName name() const { return file_.name(); }

  // Makes a new record the latest. It is reached when the command runs.
  HostCall record();

  // Stands for the latest record, unless that has been reached.
  Events unfinished();

 private:
  bool is_reached(uint64_t record) const;
  void await(uint64_t record) const;

  const Descriptor file_;
  Page& page_;
  std::mutex mutex_;
  uint64_t awaited_ = 0;
  Ref<Event> stand_in_;
};

}  // namespace tercel::hip
