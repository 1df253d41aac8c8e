#include "api/cl/queue/submission.h"

namespace tercel::cl {

Result<Submission> Submission::begin(cl_command_queue queue, WaitList waits) {
  Submission submission;
  submission.queue_ = TRY(CommandQueue::from(queue));
  TRY(check_list(waits.count, waits.events, "events", CL_INVALID_EVENT_WAIT_LIST));
  submission.has_wait_list_ = waits.count;
  for (cl_event handle : std::span(waits.events, waits.count)) {
    Ref<Event> event = TRY(Event::from(handle, CL_INVALID_EVENT_WAIT_LIST));
    TRY(submission.context().check_owns(*event));
    if (event->progress->status() != CL_COMPLETE)
      submission.add(Wait{.event = event->progress, .inherit_failure = true});
  }
  return submission;
}

Result<Buffer*> Submission::use(cl_mem handle) {
  Ref<Buffer> buffer = TRY(Buffer::from(handle));
  TRY(context().check_owns(*buffer));
  keep(buffer);
  return buffer.get();
}

void Submission::add(Command command) { batch_.push_back(std::move(command)); }

Status Submission::submit(cl_command_type type, cl_event* event, bool blocking) {
  bool is_barrier = type == CL_COMMAND_BARRIER;
  Scheduler::Fences fences{.follows_earlier = (is_barrier || type == CL_COMMAND_MARKER) && !has_wait_list_,
                           .precedes_later = is_barrier};
  if (blocking && !event) return queue_->run(std::move(batch_), fences);
  if (blocking) TRY(queue_->check_may_wait());
  auto progress = std::make_shared<Progress>();
  using enum Progress::Interest;
  if (event) progress->interest = queue_->flags() & CL_QUEUE_PROFILING_ENABLE ? times : completion;
  progress->watch(queue_->context, std::move(kept_));
  Ref<Event> made = event ? std::make_shared<Event>(queue_, type, progress) : nullptr;
  queue_->submit(std::move(batch_), progress, fences);
  if (blocking) TRY(progress->join());
  if (event) *event = Event::publish(made);
  return {};
}

}  // namespace tercel::cl
