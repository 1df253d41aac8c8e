other_llvm = shared_module('other-llvm', 'other_llvm.cpp')

cl_test = executable('cl-test',
  'amd.cpp', 'event.cpp', 'image.cpp', 'kernel.cpp', 'language.cpp', 'limits.cpp', 'memory.cpp',
  'platform.cpp', 'program.cpp', 'support.cpp',
  dependencies: [catch, cl_headers, dependency('OpenCL'), threads],
  kwargs: suite_options,
)
suites += {'cl': cl_test, 'piglit': files('piglit.sh')}

test('cl-beside-other-llvm', tercel, args: ['run', '--device', device, cl_test, '[other llvm]'], suite: 'device',
  env: test_env + {'OTHER_LLVM': other_llvm.full_path()}, depends: [libraries, other_llvm])
test('cl-two-devices', tercel, args: ['run', '--device', device + ',' + device, cl_test, '[two devices]'], suite: 'device',
  env: test_env, depends: libraries, timeout: 300)
test('cl-limits-lifted', tercel, args: ['run', '--device', device, cl_test, '[limits]'], suite: presented,
  env: test_env + {'TERCEL_LIFT': 'always'}, depends: libraries, timeout: 300)
