core_sources = files(
  'command.cpp',
  'device.cpp',
  'environment.cpp',
  'event.cpp',
  'log.cpp',
  'memory.cpp',
  'notifier.cpp',
  'signal.cpp',
  'target.cpp',
)
