suites += {'builtins': executable('builtins',
  'conversion_test.cpp', 'harness.cpp', 'instruction_test.cpp', 'maths_test.cpp', 'printf_test.cpp',
  dependencies: [catch, fmt, dependency('OpenCL')],
  kwargs: test_options,
)}
