compiler_sources += files(
  'assume_launch.cpp',
  'call_one_of.cpp',
  'check.cpp',
  'drop_hints.cpp',
  'expand_constants.cpp',
  'expand_copies.cpp',
  'lower_addresses.cpp',
  'lower_arguments.cpp',
  'lower_lane_operations.cpp',
  'pipelines.cpp',
  'polling.cpp',
  'schedule.cpp',
)
