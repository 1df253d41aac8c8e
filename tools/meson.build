bin_to_libraries = run_command('realpath', '--canonicalize-missing', '--no-symlinks',
  '--relative-to', get_option('prefix') / get_option('bindir'), get_option('prefix') / library_dir,
  check: true).stdout().strip()

tercel = executable('tercel', 'binary.cpp', 'info.cpp', 'inspect.cpp', 'main.cpp', 'run.cpp',
  'target_choice.cpp',
  cpp_args: audit_name,
  dependencies: [core, dependency('CLI11')],
  # Optimising CLI11 takes long and gains nothing.
  override_options: ['optimization=0'],
  install: true,
  install_rpath: '$ORIGIN' / bin_to_libraries,
)
