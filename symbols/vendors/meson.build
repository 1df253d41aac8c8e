configure_file(input: 'tercel.icd', output: 'tercel.icd', copy: true, install_dir: library_dir / 'vendors')
