exports = find_program('exports.sh')

foreach name, checked : {
  'compiler': {'library': libcompiler},
  'hip5': {'library': libhip5, 'prefix': 'hip', 'amd': 'libamdhip64.so.5'},
  'hsa': {'library': libhsa, 'prefix': 'hsa_', 'amd': 'libhsa-runtime64.so.1'},
  'opencl': {'library': libopencl},
}
  args = [files('../../symbols' / name + '.map'), checked['library']]
  if 'amd' in checked
    amd = run_command(cxx.cmd_array(), '-print-file-name=' + checked['amd'], check: true).stdout().strip()
    args += [checked['prefix'], amd]
  endif
  test('exports-' + name, exports, args: args)
endforeach
