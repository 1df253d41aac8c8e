#!/bin/bash
# Runs one program on AMD's comgr and on Tercel's, over the same code objects, and compares all that it prints.
# Usage: reference.sh TERCEL DESCRIBE CLANG
tercel=$(realpath "$1") describe=$(realpath "$2") clang=$3
sources=$(realpath "${0%/*}")
# shellcheck source=/dev/null
source "$sources/../tools/checks.sh"

# hipcc's own clang writes the versions that AMD's comgr beside it reads. Only the old ones write 2 and 3.
major=$(hipcc --version | sed -nE 's/.*clang version ([0-9]+).*/\1/p')
old_clang=clang-$major
versions=(4 5)
((major > 15)) || versions+=(2 3)
opencl=(--target=amdgcn-amd-amdhsa -nogpulib -O1 -w -cl-kernel-arg-info -Wno-unused-command-line-argument)
hip=(-x hip --cuda-device-only -nogpuinc -nogpulib -O1 -c "$sources/../compiler/sample.hip")
for version in "${versions[@]}"; do
  for target in gfx803 gfx900:xnack- gfx906:sramecc-:xnack+ gfx90a:sramecc+:xnack- gfx1030; do
    [[ $version != 2 || $target != gfx@(90a|1030)* ]] || continue
    name=v$version-$target
    flags=("${opencl[@]}" -mcpu="$target" -mcode-object-version="$version")
    expect 0 '' "$old_clang" "${flags[@]}" -c "$sources/sample.cl" -o "$name.o"
    expect 0 '' "${clang%/*}/ld.lld" -shared "$name.o" -o "$name.co"
  done
done
expect 0 '' "$clang" "${hip[@]}" --no-gpu-bundle-output --offload-arch=gfx90a -mcode-object-version=5 -g -o hip.co
expect 0 '' "$clang" "${hip[@]}" --offload-arch=gfx906,gfx90a:xnack-,gfx90a:xnack+,gfx1030 -o hip.bundle
expect 0 '' "$clang" "${opencl[@]}" -mcpu=gfx1030 -mcode-object-version=4 -c -x cl - -o second.o <<<'kernel void second() {}'
expect 0 '' "${clang%/*}/ld.lld" -shared --strip-all v4-gfx1030.o second.o -o joined.co
expect 0 '' "$tercel" compile "$sources/sample.cl" --arch gfx906 -o ours.co

# LLVM has withdrawn these two.
"$describe" 2>/dev/null | grep -v 'gfx94[01]' | sort >amds.isas
"$tercel" run "$describe" 2>/dev/null | sort >our.isas
expect 0 '' comm -23 amds.isas our.isas

# ROCm 7.0 gives gfx950 too little group memory, and ROCm 6.0 gives gfx1151 too few registers.
mapfile -t targets < <(sed 's/.*--//; /gfx950/d; /gfx1151/d' amds.isas)
subjects=("${targets[@]}" gfx90a:sramecc+:xnack- gfx906:xnack+ gfx803:xnack+ gfx90a:xnack gfx1 ./*.o ./*.co ./*.bundle)
to_file() { "${@:2}" >"$1"; }
expect 0 'comgr [23].*' to_file amds "$describe" "${subjects[@]}"
((major > 15)) && our_version='[23].?' || our_version=2.8
expect 0 "comgr $our_version" to_file ours env TERCEL_LOG=off "$tercel" run "$describe" "${subjects[@]}"
expect 0 '' diff amds ours
expect 0 '*= gfx1030*/.name = blend*symbol blend.kd*ISA amdgcn-amd-amdhsa--gfx90a:sramecc+:xnack-*' cat ours
echo "${#targets[@]} ISAs and $(grep -c '^== \./' ours) files: $(wc -l <ours) lines"
