suites += {'random-kernels': executable('random-kernels',
  'random/expression.cpp', 'random/generate.cpp', 'random/interpret.cpp', 'random/print.cpp',
  'random/random_test.cpp', 'random/reduce.cpp', 'random/values.cpp',
  dependencies: [catch, fmt, dependency('OpenCL')],
  kwargs: test_options,
)}
