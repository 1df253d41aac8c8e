suites += {'comgr': executable('comgr-test', 'action_test.cpp',
  cpp_args: [hip_api_args, '-Wno-deprecated-declarations'],
  dependencies: [catch, threads],
  link_with: [libcomgr['2'], libhip_installed],
  kwargs: test_options,
)}

# Linked with AMD's library, which `tercel run` replaces.
describe = executable('describe', 'describe.cpp',
  include_directories: root, dependencies: cxx.find_library('amd_comgr'), kwargs: test_options)
test('comgr-reference', find_program('reference.sh'), args: [tercel, describe, clang.full_path()], env: test_env,
  depends: libraries, timeout: 300)
