// Commands that have been handed to a stream.
#pragma once

#include <optional>

#include "core/queue/command.h"
#include "devices/cuda/code.h"
#include "devices/cuda/timer.h"

namespace tercel::cuda {

// One thread issues it, and later one thread lands it. In between, any may ask whether it is over.
class Flight : public Tracker {
 public:
  // Whether the GPU can do all of the batch, with no help from the host and no wait for the caller.
  static bool can_fly(const Batch& batch);

  Flight(Gpu& gpu, Timer& timer, Stream& stream, Batch batch, Ref<Event> done)
      : gpu_(gpu), timer_(timer), stream_(stream), batch_(std::move(batch)), done_(std::move(done)) {}

  // A failure is kept until the flight lands. No other thread may be issuing to the stream. Unless the event
  // `is_public`, nobody will ask for its times.
  void issue(bool is_public);

  // It may never be seen to arrive unless this is called, for it or for a later flight.
  void watch();
  bool has_arrived() const { return stream_.has_reached(count_); }

  // Asks the driver, which is slow, whether it will never be seen to arrive. If so, streams that wait for it
  // go on.
  bool is_lost();

  // For the message of a fault, which any kernel that has not been seen to end may have caused.
  void add_kernel_names(std::vector<std::string>& names) const;

  bool has_faulted() const { return !status_ && status_.error().kind == Errc::kernel_fault; }
  void blame(const std::function<std::vector<std::string>()>& suspects);

  // Once it has arrived or is lost: prints its output, lets go of the batch and finishes the event.
  void land();

  const uint64_t issued_ns = now_ns();

 private:
  Status issue_all(bool is_public);
  Status issue(const Dispatch& dispatch);
  Status issue(const Wait& wait);
  Status outcome() const;
  void for_each_launch(auto action) const;
  std::optional<Event::Times> times();

  Gpu& gpu_;
  Timer& timer_;
  Stream& stream_;
  Batch batch_;
  const Ref<Event> done_;
  uint64_t count_ = 0;  // the stream's progress once it has arrived
  Status status_;
  size_t begun_ = 0;  // commands
  std::vector<std::pair<const Kernel*, Pool<Mailbox>::Loan>> trap_records_;
  Code::Holds holds_;
  bool may_fail_ = false;
  Timer::Stamp start_, end_;
};

}  // namespace tercel::cuda
