// The status of a command, or one that the program sets.
#pragma once

#include "api/cl/queue/queue.h"

namespace tercel::cl {

// The core's event for a command, with what the command must keep alive.
class Progress : public tercel::Event {
 public:
  // Holds `kept` until the command has finished, and then tells the context if it failed.
  void watch(Ref<Context> context, std::vector<Ref<void>> kept);

  // An execution status, or an error code. Whoever sees a failure can count on its message being out.
  cl_int status();

  // Blocks until the command has finished.
  Status join();

 private:
  // As opposed to an event that the program failed, or a command that waited for a failed event.
  bool has_own_fault() const;

  Ref<Context> context_;
  std::vector<Ref<void>> kept_;
  std::once_flag logged_;
};

class Event : public Object<Event, cl_event, CL_INVALID_EVENT> {
 public:
  static constexpr std::string_view noun = "event";

  Event(Ref<CommandQueue> queue, cl_command_type type, Ref<Progress> progress);
  // A user event.
  explicit Event(Ref<Context> context);

  void on_last_release();

  // Finishes a user event, once.
  Status set(cl_int status);

  const Ref<Context> context;
  const Ref<CommandQueue> queue;  // null for a user event
  const cl_command_type type;
  const Ref<Progress> progress;
  const bool profiled = false;
  const uint64_t queued_ns = 0;

 private:
  std::atomic_flag is_set_;
};

}  // namespace tercel::cl
