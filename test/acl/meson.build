suites += {'acl': executable('acl-test', 'acl_test.cpp',
  cpp_args: [hip_api_args, '-DSTORED="@0@"'.format(meson.current_source_dir() / 'stored.acl')],
  dependencies: [catch, cl_headers, dependency('OpenCL'), threads],
  link_with: [libacl, libhip_installed],
  kwargs: test_options,
)}

test('acl-header-in-c', clang, args: ['-xc', '-std=c99', '-Wall', '-Werror', '-fsyntax-only', '-include',
  files('../../include/tercel/acl.h'), '/dev/null'])
