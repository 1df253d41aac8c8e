compiler_sources += files(
  'lane_pipeline.cpp',
  'low_zeros.cpp',
  'meetings.cpp',
  'origins.cpp',
  'polling.cpp',
  'promise.cpp',
  'schedule.cpp',
  'shapes.cpp',
  'walker.cpp',
)
