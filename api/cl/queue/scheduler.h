// Out-of-order execution over the core's in-order queues.
#pragma once

#include <unordered_set>

#include "core/device.h"
#include "core/queue/queue.h"

namespace tercel::cl {

// Holds each batch back until all that it waits for has finished, and then gives it to the lane with the
// least work, so a batch that must wait delays no other. Thread-safe.
class Scheduler : public std::enable_shared_from_this<Scheduler>, Pinned {
 public:
  static constexpr size_t lane_count = 4;

  // How a batch is ordered, beyond its own waits.
  struct Fences {
    bool follows_earlier = false;
    bool precedes_later = false;
  };

  static Result<Ref<Scheduler>> create(tercel::Device& device);

  void submit(Batch batch, const Ref<tercel::Event>& done, Fences fences);

 private:
  struct Lane {
    Ref<Queue> queue;
    std::atomic<size_t> load = 0;
  };
  struct Held;

  std::vector<Ref<tercel::Event>> enter(const Ref<tercel::Event>& done, Fences fences);
  void release(Held& held);

  std::array<Lane, lane_count> lanes_;
  std::mutex mutex_;
  // The unfinished batches that no later one is known to follow.
  std::unordered_set<Ref<tercel::Event>> frontier_;
  Ref<tercel::Event> barrier_;
};

}  // namespace tercel::cl
