compiler_sources += files(
  'body.cpp',
  'module.cpp',
  'program.cpp',
  'rows_arithmetic.cpp',
  'rows_system.cpp',
  'translate.cpp',
)
