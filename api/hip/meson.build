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
  'properties.cpp',
  'registry.cpp',
  'stream.cpp',
  'thread_state.cpp',
  'transfer.cpp',
)
# Each library compiles this for itself.
hip_generation_source = files('generation.cpp')
