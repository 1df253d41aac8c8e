compiler_sources += files(
  'body.cpp',
  'module.cpp',
  'program.cpp',
  'rounding.cpp',
  'rows.cpp',
  'rows_arithmetic.cpp',
  'rows_system.cpp',
)
