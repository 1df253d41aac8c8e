core_sources = files(
  'command.cpp',
  'device.cpp',
  'environment.cpp',
  'event.cpp',
  'host_service.cpp',
  'log.cpp',
  'memory.cpp',
  'notifier.cpp',
  'printf.cpp',
  'printf_format.cpp',
  'signal.cpp',
  'target.cpp',
)
