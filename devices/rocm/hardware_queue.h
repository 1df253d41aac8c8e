// An AQL queue that the KFD has put on a GPU, with all the memory that its firmware needs.
#pragma once

#include "core/queue/aql.h"
#include "devices/rocm/gpu.h"

namespace tercel::rocm {

// For one thread at a time. Destroying it ends its waves.
class HardwareQueue : Pinned {
 public:
  static constexpr uint32_t slots = 4096;

  static Result<std::unique_ptr<HardwareQueue>> create(Gpu& gpu, bool cooperative);
  ~HardwareQueue();

  bool has_room(size_t packets) const;
  void write(std::span<const AqlSlot> packets);

  // Answers the firmware's requests about scratch. Fails if the queue has stopped for good.
  Status attend();

 private:
  struct Alarms;

  explicit HardwareQueue(Gpu& gpu) : gpu_(gpu) {}
  Status open(bool cooperative);
  void fill_record(bool cooperative);
  Status provide_scratch(uint32_t wave_size);

  QueueRecord& record() const { return *reinterpret_cast<QueueRecord*>(record_->data()); }
  Alarms& alarms() const { return *reinterpret_cast<Alarms*>(alarms_.get()); }
  AqlSlot& slot(uint64_t index) const { return reinterpret_cast<AqlSlot*>(ring_->data())[index % slots]; }
  uint64_t read_index() const { return std::atomic_ref(record().read_index); }

  Gpu& gpu_;
  Heap::Block alarms_;
  Buffer::Owned record_, ring_, end_of_pipe_, save_area_, scratch_;
  std::optional<uint32_t> id_;
  uint64_t* doorbell_ = nullptr;
};

}  // namespace tercel::rocm
