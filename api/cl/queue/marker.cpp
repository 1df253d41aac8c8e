// Markers and barriers: commands that only order others.
#include "api/cl/queue/submission.h"

namespace tercel::cl {
namespace {

Status mark(cl_command_queue queue, cl_command_type type, WaitList waits, cl_event* event) {
  Submission submission = TRY(Submission::begin(queue, waits));
  return submission.submit(type, event);
}

}  // namespace

extern "C" {

cl_int clEnqueueMarkerWithWaitList(cl_command_queue queue, cl_uint wait_count, const cl_event* waits,
                                   cl_event* event) {
  return entry(__func__, [&] { return mark(queue, CL_COMMAND_MARKER, {wait_count, waits}, event); });
}

cl_int clEnqueueBarrierWithWaitList(cl_command_queue queue, cl_uint wait_count, const cl_event* waits,
                                    cl_event* event) {
  return entry(__func__, [&] { return mark(queue, CL_COMMAND_BARRIER, {wait_count, waits}, event); });
}

cl_int clEnqueueMarker(cl_command_queue queue, cl_event* event) {
  return entry(__func__, [&]() -> Status {
    Submission submission = TRY(Submission::begin(queue, {}));
    if (!event) return refuse(CL_INVALID_VALUE, "the place for the event is null");
    return submission.submit(CL_COMMAND_MARKER, event);
  });
}

cl_int clEnqueueBarrier(cl_command_queue queue) {
  return entry(__func__, [&] { return mark(queue, CL_COMMAND_BARRIER, {}, nullptr); });
}

cl_int clEnqueueWaitForEvents(cl_command_queue queue, cl_uint count, const cl_event* events) {
  return entry(__func__, [&]() -> Status {
    TRY(CommandQueue::check(queue));
    if (!count || !events) return refuse(CL_INVALID_VALUE, "the list of events is empty");
    for (cl_event event : std::span(events, count)) TRY(Event::check(event));
    return mark(queue, CL_COMMAND_BARRIER, {count, events}, nullptr);
  });
}

}  // extern "C"
}  // namespace tercel::cl
