impostor = shared_library('hsa-runtime64', 'impostor.cpp', soversion: 1)
rpath_client = executable('client', 'client.cpp', link_with: impostor, link_args: '-Wl,--disable-new-dtags')
platforms = executable('platforms', 'platforms.cpp', dependencies: dependency('OpenCL'))

test('command', find_program('command.sh'), args: [tercel, rpath_client, impostor, platforms],
  depends: libraries)
test('hipcc', find_program('hipcc.sh'), args: tercel, env: test_env, depends: libraries, timeout: 300)
test('binaries', find_program('binaries.sh'), args: [tercel, clang.full_path()], env: test_env, depends: libraries,
  timeout: 300)
