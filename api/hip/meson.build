# Each library is these and one generation's file.
hip_sources = files(
  'attribute.cpp',
  'context.cpp',
  'copy.cpp',
  'device.cpp',
  'entry.cpp',
  'event.cpp',
  'fill.cpp',
  'function.cpp',
  'half.cpp',
  'hints.cpp',
  'launch.cpp',
  'memory.cpp',
  'module.cpp',
  'pointer.cpp',
  'registry.cpp',
  'stream.cpp',
  'thread_state.cpp',
  'transfer.cpp',
)
hip5_sources = files('generation5.cpp')
