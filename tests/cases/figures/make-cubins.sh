#!/bin/sh
# Builds the cubins beside this script from calls.cu. Needs nvcc 13.0 on PATH; PTXAS_12_4 names the
# ptxas of CUDA 12.4, which keeps barriers in another place and lists no spills. PTXAS_12_9 names the last
# for sm_60, which assembles recursion.cu.
set -eu
out=$(cd "$(dirname "$0")" && pwd)
tmp=$(mktemp -d)
trap 'rm -rf "$tmp"' EXIT
cd "$tmp"
cp "$out/calls.cu" .

nvcc -arch=compute_80 -ptx calls.cu -o whole.ptx
nvcc -arch=compute_80 -ptx -rdc=true calls.cu -o part.ptx
sed 's/^\.version .*/.version 8.0/' whole.ptx >old.ptx

"$PTXAS_12_4" -arch=sm_86 -maxrregcount=32 old.ptx -o whole-12.4.cubin
ptxas -arch=sm_90 -maxrregcount=32 whole.ptx -o whole.cubin
ptxas -arch=sm_90 -maxrregcount=32 -c part.ptx -o unlinked.cubin
nvlink -arch=sm_90 unlinked.cubin -o linked.cubin
nvcc -arch=compute_75 -ptx "$out/recursion.cu" -o recursion.ptx
sed 's/^\.version .*/.version 8.0/; s/sm_75/sm_60/' recursion.ptx >sm_60.ptx
"$PTXAS_12_9" -arch=sm_60 sm_60.ptx -o recursion-sm_60.cubin
cp ./*.cubin "$out"
