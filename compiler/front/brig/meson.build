compiler_sources += files(
  'body.cpp',
  'brig.cpp',
  'module.cpp',
  'program.cpp',
  'rows_arithmetic.cpp',
  'rows_control.cpp',
  'rows_image.cpp',
  'rows_lanes.cpp',
  'rows_launch.cpp',
  'rows_memory.cpp',
  'rows_synchronization.cpp',
  'translate.cpp',
)
