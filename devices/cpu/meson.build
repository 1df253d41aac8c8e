device_sources += files(
  'code.cpp',
  'device.cpp',
  'dispatch.cpp',
  'fiber.cpp',
  'heap.cpp',
  'host.cpp',
  'queue.cpp',
  'thread_pool.cpp',
  'transfer.cpp',
  'worker.cpp',
)
