#include "api/cl/queue/queue.h"

#include "api/cl/answer.h"

namespace tercel::cl {
namespace {

thread_local const CommandQueue* calling_back = nullptr;

Status check_queue_flags(cl_command_queue_properties flags) {
  TRY(check_flags(flags,
                  CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_ON_DEVICE |
                      CL_QUEUE_ON_DEVICE_DEFAULT,
                  "queue properties"));
  if (flags & ~Device::queue_properties)
    return refuse(CL_INVALID_QUEUE_PROPERTIES, "on-device queues are not supported");
  return {};
}

Result<cl_command_queue> create(cl_context context_handle, cl_device_id device_handle,
                                cl_command_queue_properties flags, const cl_queue_properties* list) {
  Ref<Context> context = TRY(Context::from(context_handle));
  Ref<Device> device = TRY(device_among(context->devices, device_handle, Context::noun));
  if (!device->available) return refuse(CL_INVALID_DEVICE, "{} is an offline device", device->info.name);
  auto properties =
      TRY(read_properties<cl_queue_properties>(list, {CL_QUEUE_PROPERTIES, CL_QUEUE_SIZE}, CL_INVALID_VALUE));
  flags = find_property(properties, CL_QUEUE_PROPERTIES).value_or(flags);
  TRY(check_queue_flags(flags));
  if (find_property(properties, CL_QUEUE_SIZE))
    return refuse(CL_INVALID_VALUE, "only an on-device queue has a size");
  auto queue = std::make_shared<CommandQueue>(context, device, TRY(device->core.create_queue()), properties);
  TRY(queue->set_flags(flags));
  return CommandQueue::publish(queue);
}

}  // namespace

Status CommandQueue::set_flags(cl_command_queue_properties flags) {
  if ((flags ^ flags_) & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) {
    TRY(finish());
    out_of_order_ = out_of_order_ ? nullptr : TRY(Scheduler::create(device->core));
  }
  flags_ = flags;
  return {};
}

void CommandQueue::submit(Batch batch, const Ref<tercel::Event>& done, Scheduler::Fences fences) {
  if (out_of_order_)
    out_of_order_->submit(std::move(batch), done, fences);
  else
    in_order_->submit(std::move(batch), done);
}

void CommandQueue::call_back(const std::function<void()>& callback) const {
  const CommandQueue* outer = std::exchange(calling_back, this);
  callback();
  calling_back = outer;
}

Status CommandQueue::check_may_wait() const {
  if (calling_back != this) return {};
  return refuse(CL_INVALID_OPERATION, "an event's callback cannot wait for that event's queue");
}

Status CommandQueue::run(Batch batch, Scheduler::Fences fences) {
  TRY(check_may_wait());
  if (!out_of_order_) return in_order_->run(std::move(batch));
  auto done = std::make_shared<tercel::Event>();
  out_of_order_->submit(std::move(batch), done, fences);
  return done->wait();
}

extern "C" {

cl_command_queue clCreateCommandQueue(cl_context context, cl_device_id device,
                                      cl_command_queue_properties flags, cl_int* error) {
  return entry(__func__, error, [&] { return create(context, device, flags, nullptr); });
}

cl_command_queue clCreateCommandQueueWithProperties(cl_context context, cl_device_id device,
                                                    const cl_queue_properties* properties, cl_int* error) {
  return entry(__func__, error, [&] { return create(context, device, 0, properties); });
}

cl_int clRetainCommandQueue(cl_command_queue handle) {
  return entry(__func__, [&] { return CommandQueue::retain(handle); });
}

cl_int clReleaseCommandQueue(cl_command_queue handle) {
  return entry(__func__, [&] { return CommandQueue::release(handle); });
}

cl_int clGetCommandQueueInfo(cl_command_queue handle, cl_command_queue_info query, size_t capacity,
                             void* value, size_t* size) {
  return entry(__func__, [&]() -> Status {
    Ref<CommandQueue> queue = TRY(CommandQueue::from(handle));
    Answer out{capacity, value, size};
    switch (query) {
    case CL_QUEUE_CONTEXT: return out.put<cl_context>(queue->context->handle());
    case CL_QUEUE_DEVICE: return out.put<cl_device_id>(queue->device->handle());
    case CL_QUEUE_REFERENCE_COUNT: return out.put<cl_uint>(queue->references());
    case CL_QUEUE_PROPERTIES: return out.put<cl_command_queue_properties>(queue->flags());
    case CL_QUEUE_PROPERTIES_ARRAY: return out.put_list<cl_queue_properties>(queue->properties);
    case CL_QUEUE_DEVICE_DEFAULT: return out.put<cl_command_queue>(nullptr);
    case CL_QUEUE_SIZE: return decline(CL_INVALID_COMMAND_QUEUE, "only an on-device queue has a size");
    default: return unknown_query(query);
    }
  });
}

cl_int clSetCommandQueueProperty(cl_command_queue handle, cl_command_queue_properties flags, cl_bool enable,
                                 cl_command_queue_properties* before) {
  return entry(__func__, [&]() -> Status {
    Ref<CommandQueue> queue = TRY(CommandQueue::from(handle));
    TRY(check_queue_flags(flags));
    cl_command_queue_properties old = queue->flags();
    TRY(queue->set_flags(enable ? old | flags : old & ~flags));
    if (before) *before = old;
    return {};
  });
}

cl_int clFlush(cl_command_queue handle) {
  return entry(__func__, [&] { return CommandQueue::check(handle); });
}

cl_int clFinish(cl_command_queue handle) {
  return entry(__func__, [&]() -> Status {
    Ref<CommandQueue> queue = TRY(CommandQueue::from(handle));
    return queue->finish();
  });
}

}  // extern "C"
}  // namespace tercel::cl
