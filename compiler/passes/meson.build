compiler_sources += files(
  'call_one_of.cpp',
  'drop_hints.cpp',
  'expand_copies.cpp',
  'lower_addresses.cpp',
  'lower_arguments.cpp',
  'lower_lane_operations.cpp',
  'pipelines.cpp',
  'schedule.cpp',
)
