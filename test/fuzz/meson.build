brig_seed = []
if hsail_assembler.found()
  # The module calls a function of another, which the seed must do without.
  whole_hsail = custom_target(input: '../hsa/kernels.hsail', output: 'kernels.hsail', capture: true,
    command: ['sed', 's/, &triple//', '@INPUT@'])
  brig_seed = custom_target(input: whole_hsail, output: 'kernels.brig',
    command: [hsail_assembler, '@INPUT@', '-o', '@OUTPUT@'])
endif

fuzz_parsers = executable('fuzz-parsers', 'parsers.cpp',
  cpp_args: [
    '-DBUILD="@0@"'.format(meson.project_build_root() / 'test'),
    '-DSTORED_ACL="@0@"'.format(meson.project_source_root() / 'test/acl/stored.acl'),
    hsail_assembler.found() ? '-DHAS_BRIG' : [],
  ],
  dependencies: core,
  link_with: [libacl, libcompiler],
  link_depends: [sample_files, brig_seed],
  kwargs: test_options,
)
test('fuzz', fuzz_parsers, env: test_env + {'TERCEL_LOG': 'off'}, timeout: 300)
