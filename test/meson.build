catch_main = static_library('catch-main', 'main.cpp', override_options: ['optimization=0'])
catch = declare_dependency(link_with: catch_main, include_directories: root, dependencies: dependency('catch2'))
test_options = {'override_options': ['optimization=0']}
test_env = {'TERCEL_CACHE_DIR': meson.current_build_dir() / 'cache'}

# Each folder adds name: program. A suite names no device; it runs under `tercel run` on this one.
device = get_option('test_device')
suites = {}

subdir('builtins')
subdir('cl')
subdir('compiler')
subdir('core')
subdir('hip')
subdir('hsa')
subdir('kernels')
subdir('images')
subdir('lifter')
subdir('libraries')
subdir('ptx')
subdir('symbols')
subdir('tools')

foreach name, program : suites
  test(name, tercel, args: ['run', '--device', device, program], suite: 'device', env: test_env,
    depends: libraries, timeout: 900)
endforeach

# What NVIDIA's driver rules out: docs/cuda.md says why.
foreach name : ['cl', 'hip', 'hsa']
  test(name + '-cpu', tercel, args: ['run', '--device', 'cpu', suites[name], '[cpu]'], suite: 'cpu',
    env: test_env, depends: libraries)
endforeach
