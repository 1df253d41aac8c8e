#include "devices/rocm/ring.h"

namespace tercel::rocm {

// So a flight that finds no room is behind one whose interrupt is still to come.
static_assert(8 * Flight::max_commands <= HardwareQueue::slots);

Result<Ref<Ring>> Ring::create(Gpu& gpu, bool cooperative) {
  auto ring = std::make_shared<Ring>(gpu, cooperative);
  TRY(ring->open_queue());
  return ring;
}

Status Ring::open_queue() {
  queue_ = TRY(HardwareQueue::create(gpu_, is_cooperative));
  return {};
}

void Ring::carry(Ref<Flight> flight) {
  std::lock_guard lock(mutex_);
  flights_.push_back(std::move(flight));
  feed();
}

void Ring::drop_arrived() {
  for (; written_ && flights_.front()->has_arrived(); --written_) flights_.pop_front();
}

void Ring::feed() {
  drop_arrived();
  Status usable = gpu_.interrupts.health(gpu_.card);
  if (usable && !queue_ && !flights_.empty()) usable = open_queue();
  if (!usable) {
    queue_.reset();
    drop_arrived();
    for (const Ref<Flight>& flight : std::exchange(flights_, {})) flight->abandon(usable.error());
    written_ = 0;
  }
  for (; written_ < flights_.size() && queue_->has_room(flights_[written_]->packets().size()); ++written_)
    queue_->write(flights_[written_]->packets());
}

// Packets run one at a time, so the oldest flight is to blame, and those behind it have not begun.
void Ring::attend() {
  std::lock_guard lock(mutex_);
  if (Status running = queue_ ? queue_->attend() : Status(); !running) {
    queue_.reset();
    drop_arrived();
    if (std::exchange(written_, 0)) {
      flights_.front()->abandon(running.error());
      flights_.pop_front();
    }
  }
  feed();
}

}  // namespace tercel::rocm
