# Written by `hipest fix`. Lays out a folder that a build takes for the CUDA toolkit, and that leads to ROCm.
#
#   HIP_ARCH=gfx942 bash toolkit.sh COMMAND...   runs any build with it
#   bash toolkit.sh                              prints its path
#
# HIP_ARCH      the GPUs, such as "gfx942 gfx1100"; by default those of this machine
# HIPCC         the compiler; HIPFLAGS has more options for it
# ROCM_PATH     ROCm's folder, if hipcc does not lie in it
# HIP_TOOLKIT   where to lay it out; by default under ~/.cache/hip_compat
# shellcheck disable=SC2016 # it writes other scripts
set -euo pipefail
shopt -s nullglob
version=12.8.0
compat=$(cd -P "$(dirname "${BASH_SOURCE[0]}")" && pwd)

fail() { echo "hip_compat: $*" >&2 && exit 1; }

# Prints a command or an argument, with the stand-in wherever it spells out the path of NVIDIA's toolkit.
retarget() {
  local rest=$1 before path root
  local paths=$'(^|[[:space:]"\'=:;,(`]|-I|-L|-isystem)(/[^[:space:]"\'=:;,()`]*)'
  local inside='^(.*/cuda[-_/]?[0-9.]*)(/+targets/[^/]+)?(/+(bin|include|lib|lib64|nvvm)(/.*)?|/?)$'
  while [[ $rest =~ $paths ]]; do
    before=${rest%%"${BASH_REMATCH[0]}"*}${BASH_REMATCH[1]} path=${BASH_REMATCH[2]}
    rest=${rest:${#before}+${#path}}
    if [[ $path == */nvcc ]]; then
      path=$HIP_TOOLKIT/bin/nvcc
    elif [[ $path == */libgomp.so && -e $HIP_TOOLKIT/lib64/libgomp.so ]]; then # see nvcc.sh
      path=$HIP_TOOLKIT/lib64/libgomp.so
    elif [[ $path =~ $inside ]] && root=${BASH_REMATCH[1]} &&
      [[ -e $root/bin/nvcc || (! -e $root && ${root%/cuda*} == @(/usr/local|/usr/lib|/opt|/opt/nvidia)) ]]; then
      path=$HIP_TOOLKIT${BASH_REMATCH[3]}
    fi
    printf %s "$before$path"
  done
  printf %s "$rest"
}

case ${1:-} in
  --retarget) retarget "$2" && exit ;;
  --launch)
    shift
    for word; do
      shift
      [[ $word != */@(cuda|nvcc|libgomp)* ]] || word=$(retarget "$word")
      set -- "$@" "$word"
    done
    exec "$@"
    ;;
esac

HIP_ARCH=${HIP_ARCH:-native} HIPFLAGS=${HIPFLAGS:-} ROCM_PATH=${ROCM_PATH:-}
HIPCC=${HIPCC:-$(PATH=${ROCM_PATH:+$ROCM_PATH/bin:}$PATH:/opt/rocm/bin type -P hipcc || echo hipcc)}
hipcc=$(type -P "${HIPCC%% *}") || fail "found no $HIPCC. Install ROCm, or set HIPCC to its hipcc."
[[ $HIPCC == *' '* ]] || HIPCC=$(realpath -s "$hipcc")
if [[ -z $ROCM_PATH ]]; then
  ROCM_PATH=$(dirname "$(dirname "$(realpath "$hipcc")")")
  if [[ ! -d $ROCM_PATH/include/hip ]]; then # a wrapper lies elsewhere, so ask it
    found=$($HIPCC --offload-arch=gfx942 --cuda-host-only -x hip -M -include hip/hip_version.h /dev/null || true)
    [[ ! $found =~ ([^[:space:]]*)/include/hip/hip_version\.h ]] || ROCM_PATH=${BASH_REMATCH[1]}
  fi
fi
settings=$(printf 'export %s=%q\n' HIP_ARCH "${HIP_ARCH//[;,]/ }" HIPCC "$HIPCC" HIPFLAGS "$HIPFLAGS" ROCM_PATH "$ROCM_PATH")
name=$(cksum <<<"$compat $settings")
toolkit=${HIP_TOOLKIT:-${XDG_CACHE_HOME:-${HOME:-}/.cache}/hip_compat/${name%% *}}
mkdir -p "$toolkit"/{bin,first,second,include,lib64/stubs,nvvm/libdevice,probe,targets} || fail "set HIP_TOOLKIT to a folder that can be written."
cd "$toolkit"
toolkit=$PWD

# A file is written only if it changes, so that nothing is built again without cause.
put() {
  local old=
  [[ ! -f $1 ]] || IFS= read -rd '' old <"$1" || true
  [[ $old == "$2"$'\n' ]] || printf '%s\n' "$2" >"$1"
}
link() { [[ $2 -ef $1 ]] || ln -sfn "$1" "$2"; }
quoted() { printf "'%s'" "${1//\'/\'\\\'\'}"; }

link "$compat" compat
link "$toolkit/lib64" lib
link "$toolkit" "targets/$HOSTTYPE-linux"
put .gitignore '*'
put version.txt "CUDA Version $version"
put settings.h "// Each kernel includes this, and so is built again when a setting changes: $(cksum <<<"$settings")"
for path in "$compat"/*; do link "$path" "include/${path##*/}"; done
# Compilers search `include` last, as a system folder. These two come before a project's own copy of a library.
for name in cub thrust; do link "$compat/$name" "first/$name"; done
link "$ROCM_PATH/include/thrust" second/thrust
for header in cuda.h cuda_runtime.h cuda_runtime_api.h device_functions.h; do # builds look for these
  [[ -e $compat/$header ]] || link "$compat/hip_compat.h" "include/$header"
done

# Each library is a linker script that names ROCm's.
rocm_libraries() {
  local name path
  for name; do
    for path in "$ROCM_PATH"/lib{,64,/*-linux-gnu}/"lib$name".s[o]; do printf '"%s" ' "$path" && break; done
  done
}
# shellcheck disable=SC2046 # one name on each line
put lib64/libhip_compat.so "INPUT(AS_NEEDED($(rocm_libraries $(sed -n 's/\r//; /^[a-z]/p' "$compat/libraries.txt"))-lm))"
while read -r kind names rocm; do
  [[ $kind == library ]] || continue
  needed=${rocm:+$(rocm_libraries "$rocm")}
  [[ $rocm != amdhip64 ]] || needed+="$(printf '"%s"' "$toolkit/lib64/libhip_compat.so") -lstdc++ "
  for name in ${names//,/ }; do
    [[ $name == @(*_static*|cudadevrt|culibos) ]] && ending=a || ending=so
    put "lib64/lib$name.$ending" "INPUT(AS_NEEDED($needed-lm))"
  done
done < <(tr -d '\r' <"$compat/toolkit.txt")
for name in cuda nvidia-ml; do link "$toolkit/lib64/lib$name.so" "lib64/stubs/lib$name.so"; done

# A system folder must not be named again: that would change the order of the C++ library's headers.
headers=$toolkit/include
[[ $ROCM_PATH/include -ef /usr/include ]] || headers+=:$ROCM_PATH/include
put environment "$settings
export HIP_TOOLKIT=$(quoted "$toolkit") HIP_TOOLKIT_VERSION=$version
export CUDA_PATH=\"\$HIP_TOOLKIT\" CUDA_HOME=\"\$HIP_TOOLKIT\" CUDA_ROOT=\"\$HIP_TOOLKIT\" CUDAToolkit_ROOT=\"\$HIP_TOOLKIT\"
export CUDA_BIN_PATH=\"\$HIP_TOOLKIT\" CUDACXX=\"\$HIP_TOOLKIT/bin/nvcc\"
case \$PATH in \"\$HIP_TOOLKIT/bin:\"*) ;; *)
  export PATH=\"\$HIP_TOOLKIT/bin:\$PATH\" LIBRARY_PATH=\"\$HIP_TOOLKIT/lib\${LIBRARY_PATH:+:\$LIBRARY_PATH}\"
  export C_INCLUDE_PATH=$(quoted "$headers")\"\${C_INCLUDE_PATH:+:\$C_INCLUDE_PATH}\"
  export CPLUS_INCLUDE_PATH=$(quoted "$headers")\"\${CPLUS_INCLUDE_PATH:+:\$CPLUS_INCLUDE_PATH}\"
esac"
start="#!/bin/sh
. $(quoted "$toolkit/environment")"
put bin/nvcc "$start"'
exec bash "$HIP_TOOLKIT/compat/nvcc.sh" "$@"'
put bin/launch "$start"'
exec bash "$HIP_TOOLKIT/compat/toolkit.sh" --launch "$@"'
put bin/shell "$start"'
case $1 in */cuda* | */nvcc* | */libgomp*) set -- "$(bash "$HIP_TOOLKIT/compat/toolkit.sh" --retarget "$1")" ;; esac
eval "shift; $1"'
put bin/nvlink '#!/bin/sh
[ "$*" != --version ] || exec "${0%/*}/nvcc" --version # Meson asks
echo "nvlink: this is an AMD build; use nvcc -dlink" >&2 && exit 1'
put bin/nvidia-smi '#!/bin/sh
# Builds ask this only to choose among options that nvcc.sh drops.
case $* in *=compute_cap\ *noheader*) echo 8.0 ;; *=compute_cap\ *) printf "compute_cap\n8.0\n" ;;
  *) echo "nvidia-smi: this is an AMD build; use amd-smi" >&2 && exit 1 ;; esac'
chmod +x bin/*
put probe/cuda_runtime.h '// For the programs by which CMake and Meson get to know the compiler. They need no GPU.
#define __global__
enum cudaError_t { cudaSuccess };
struct cudaDeviceProp { int major, minor; };
inline const char* cudaGetErrorString(cudaError_t) { return ""; }
inline cudaError_t cudaGetDeviceCount(int* count) { *count = 1; return cudaSuccess; }
inline cudaError_t cudaGetDeviceProperties(cudaDeviceProp* gpu, int) { *gpu = {8, 0}; return cudaSuccess; }'
put rocm.txt "$ROCM_PATH"

if (($#)); then
  cd "$OLDPWD"
  # shellcheck disable=SC1091 # written above
  . "$toolkit/environment"
  MAKEFILES=$toolkit/compat/hip_compat.mk exec "$toolkit/bin/launch" "$@"
fi
echo "$toolkit"
