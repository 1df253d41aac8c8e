compiler_sources += files(
  'meetings.cpp',
  'origins.cpp',
  'polling.cpp',
  'promise.cpp',
  'schedule.cpp',
  'shapes.cpp',
  'walker.cpp',
)
