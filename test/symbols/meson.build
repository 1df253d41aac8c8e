exports = find_program('exports.sh')

# The libraries of AMD's that are installed here, by the names of the tests that compare with them.
installed_libraries = {
  'comgr' + comgr_generation: 'libamd_comgr.so',
  'hip' + hip_version.split('.')[0]: 'libamdhip64.so',
  'hsa': 'libhsa-runtime64.so',
}

foreach name, checked : {
  'acl': {'library': libacl},
  'comgr2': {'library': libcomgr['2'], 'script': comgr_maps['2']},
  'comgr3': {'library': libcomgr['3'], 'script': comgr_maps['3']},
  'compiler': {'library': libcompiler},
  'hip-hcc': {'library': libhip['hip-hcc'], 'script': hip_maps['hip-hcc']},
  'hip5': {'library': libhip['hip5'], 'script': hip_maps['hip5']},
  'hip6': {'library': libhip['hip6'], 'script': hip_maps['hip6']},
  'hip7': {'library': libhip['hip7'], 'script': hip_maps['hip7']},
  'hiprtc': {'library': libhiprtc['7']},
  # The loader's hsa_ven_* functions come only in a table.
  'hsa': {'library': libhsa, 'prefix': 'hsa_[^v]'},
  'opencl': {'library': libopencl},
}
  args = ['script' in checked ? checked['script'] : files('../../symbols' / name + '.map'), checked['library']]
  if name in installed_libraries
    amd = run_command(cxx.cmd_array(), '-print-file-name=' + installed_libraries[name], check: true).stdout().strip()
    args += [checked.get('prefix', ''), amd]
  endif
  test('exports-' + name, exports, args: args)
endforeach

test('hsa-table', find_program('current.sh'), args: [files('../../docs/hsa-exports.md', '../../symbols/table.sh'),
  'HSA exports', files('../../symbols/hsa.map'), libhsa])
test('comgr-table', find_program('current.sh'), args: [files('../../docs/comgr-exports.md', '../../symbols/table.sh'),
  'comgr exports', files('../../symbols/comgr.map'), libcomgr['2'], libcomgr['3']])
test('acl-table', find_program('current.sh'), args: [files('../../docs/acl-exports.md', '../../symbols/table.sh'),
  'ACL exports', files('../../symbols/acl.map'), libacl])
test('hip-table', find_program('current.sh'), args: [files('../../docs/hip-exports.md', '../../symbols/table.sh'),
  'HIP exports', files('../../symbols/hip.map'), libhip['hip5'], libhip['hip6'], libhip['hip7'], libhip['hip-hcc'],
  libhiprtc['6'], libhiprtc['7']])
