#!/bin/bash
# AMD's own stack, unmodified, on the simulator.
# Usage: amd.sh KFDSIM KERNEL_TESTS CASES LIBRARIES, where LIBRARIES is the folder of Tercel's.
kfdsim=$(realpath "$1") kernels=$(realpath "$2") cases=$3 libraries=$(realpath "$4")
# shellcheck source=/dev/null
source "${0%/*}/../tools/checks.sh"

expect 0 '*Name: *gfx1030*Device Type: *GPU*amdgcn-amd-amdhsa--gfx1030*Done*' "$kfdsim" rocminfo
expect 0 '*Name: *gfx90a*Name: *gfx90a*Done*' "$kfdsim" --arch gfx90a --gpus 2 rocminfo

# docs/status.md lists what AMD's later stacks do not pass here.
few='[#memory_test]'
if [[ $(hipconfig --version) == 5.2.* ]]; then
  expect 0 '*All tests passed*' "$kfdsim" --caches --large-bar "$kernels" -# "$few"
  expect 0 '*All tests passed*' "$kfdsim" --kfd 1.6 --no-atomics --no-mmio "$kernels" -# "$few"
else
  cases+='~a graph replays a cooperative launch'
  expect 0 '*All tests passed*' "$kfdsim" --large-bar "$kernels" -# "$few"
fi
expect 0 '*All tests passed*' "$kfdsim" --gpus 2 --cus 8 "$kernels" "$cases"
expect 0 '*All tests passed*' env HSA_ENABLE_SDMA=0 "$kfdsim" "$kernels" -# "$few"

# With Tercel's comgr, which also builds the kernels with which AMD's HIP copies and fills.
mkdir comgr
ln -s "$libraries"/libamd_comgr.so.[23] "$libraries"/libtercel{,-compiler}.so comgr
expect 0 "*calling init: $PWD/comgr/libamd_comgr.so.[23]*All tests passed*" \
  "$kfdsim" env LD_DEBUG=libs LD_LIBRARY_PATH="$PWD/comgr" "$kernels" -# "$few"
