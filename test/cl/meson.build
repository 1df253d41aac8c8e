cl_test = executable('cl-test',
  'event.cpp', 'kernel.cpp', 'memory.cpp', 'platform.cpp', 'program.cpp', 'support.cpp',
  dependencies: [catch, cl_headers, dependency('OpenCL'), threads],
  kwargs: test_options,
)
suites += {'cl': cl_test}

test('cl-two-devices', tercel, args: ['run', '--device', 'cpu,cpu', cl_test, '[two devices]'], suite: 'cpu',
  env: test_env, depends: libraries, timeout: 300)
