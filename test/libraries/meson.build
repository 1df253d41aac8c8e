# ROCm's libraries as the distribution ships them: machine code with no bitcode. So hipcc runs without `tercel run`.
library_targets = ['gfx1030', 'gfx90a']
library_offload = []
foreach arch : library_targets
  library_offload += '--offload-arch=' + arch
endforeach

primitives = custom_target(input: 'primitives.hip', output: 'primitives.o', depend_files: 'primitives.h',
  command: [find_program('hipcc'), library_offload, '-std=c++17', '-O3', '-Xarch_host', '-O0', '-c', '-fPIC',
    '@INPUT@', '-o', '@OUTPUT@'])

library_tests = executable('library-tests', primitives, 'rocprim_test.cpp', 'rocrand_test.cpp', 'rocsparse_test.cpp',
  cpp_args: hip_api_args,
  dependencies: [catch, cxx.find_library('amdhip64'), cxx.find_library('rocrand'), cxx.find_library('rocsparse')],
  kwargs: test_options,
)

# A sample of the slow check that all their kernels lift, which docs/status.md gives.
foreach arch, library : {'gfx1030': 'librocsparse.so', 'gfx90a': 'librocsparse.so', 'gfx906': 'librocrand.so'}
  path = run_command(cxx.cmd_array(), '-print-file-name=' + library, check: true).stdout().strip()
  test('lift-sample-' + arch, tercel, args: ['inspect', '--arch', arch, '--quiet', '--every', '100', path],
    env: test_env, depends: libraries, timeout: 900)
endforeach

foreach arch : library_targets
  test('libraries-' + arch, tercel, args: ['run', '--device', device, '--arch', arch, library_tests],
    suite: arch == test_arch ? 'device' : presented, env: test_env, depends: libraries, timeout: 900)
  quick_runs += {'libraries-' + arch: [arch, test_env, library_tests, []]}
endforeach
