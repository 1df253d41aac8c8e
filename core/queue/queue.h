// An in-order, asynchronous stream of batches on one device.
#pragma once

#include "core/queue/command.h"

namespace tercel {

// Thread-safe. Queues make progress independently of each other. A failed batch does not stop later ones.
// Dropping the last reference never blocks, on any thread, and work already submitted still runs.
class Queue : Pinned {
 public:
  virtual ~Queue() = default;

  // Returns at once. `done` starts after the batch's leading waits, and finishes with the batch's outcome
  // after the batch has let go of all that it references.
  virtual void submit(Batch batch, Ref<Event> done) = 0;

  // Submits the batch and waits for it. A device may do the work on the calling thread.
  virtual Status run(Batch batch) = 0;

  Ref<Event> submit(Batch batch) {
    auto done = std::make_shared<Event>();
    submit(std::move(batch), done);
    return done;
  }
};

}  // namespace tercel
