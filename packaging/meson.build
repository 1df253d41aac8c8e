# The files name the prefix by their own place, so an installation can be moved.
pkgconfig_dir = get_option('libdir') / 'pkgconfig'
pkgconfig_to_prefix = run_command('realpath', '--canonicalize-missing', '--no-symlinks',
  '--relative-to', get_option('prefix') / pkgconfig_dir, get_option('prefix'), check: true).stdout().strip()

foreach name, library : {
  'acl': ['ACL compiler library', 'amdhsail64', ''],
  'comgr': ['code object manager', 'amd_comgr', ''],
  'hip': ['HIP runtime', 'amdhip64', '-D__HIP_PLATFORM_AMD__'],
  'hsa': ['HSA runtime', 'hsa-runtime64', ''],
}
  configure_file(input: 'library.pc.in', output: 'tercel-@0@.pc'.format(name), install_dir: pkgconfig_dir,
    configuration: {
      'NAME': name, 'DESCRIPTION': library[0], 'LIBRARY': library[1], 'FLAGS': library[2],
      'VERSION': meson.project_version(), 'PREFIX': pkgconfig_to_prefix, 'INCLUDEDIR': get_option('includedir'),
    })
endforeach

manual_dir = get_option('datadir') / 'doc/tercel'
install_data('../README.md', '../CHANGELOG.md', '../LICENSE', install_dir: manual_dir)
install_subdir('../docs', install_dir: manual_dir / 'docs', strip_directory: true)
