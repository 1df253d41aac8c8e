#include "api/cl/submission.h"

namespace tercel::cl {

Result<Submission> Submission::begin(cl_command_queue queue, WaitList waits) {
  Submission submission;
  submission.queue_ = TRY(CommandQueue::from(queue));
  TRY(check_list(waits.count, waits.events, "events", CL_INVALID_EVENT_WAIT_LIST));
  for (cl_event handle : std::span(waits.events, waits.count)) {
    Ref<Event> event = TRY(Event::from(handle, CL_INVALID_EVENT_WAIT_LIST));
    TRY(submission.context().check_owns(*event));
    if (event->progress->status() != CL_COMPLETE)
      submission.add(Wait{.event = event->progress, .inherit_failure = true});
  }
  return submission;
}

Result<Buffer*> Submission::use(cl_mem handle) {
  keep(TRY(Buffer::from(handle)));
  TRY(context().check_owns(*buffers_.back()));
  return buffers_.back().get();
}

Status Submission::submit(cl_command_type type, cl_event* event, bool blocking) {
  if (blocking && !event) return queue_->core->run(std::move(batch_));
  auto progress = std::make_shared<Progress>();
  progress->watch(queue_->context, std::move(buffers_));
  Ref<Event> made = event ? std::make_shared<Event>(queue_, type, progress) : nullptr;
  queue_->core->submit(std::move(batch_), progress);
  if (blocking) TRY(progress->join());
  if (event) *event = Event::publish(made);
  return {};
}

}  // namespace tercel::cl
