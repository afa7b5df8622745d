# Written by `hipest fix`. Takes nvcc's command line, and runs hipcc. toolkit.txt says what becomes of each option.
[ -n "${BASH_VERSION:-}" ] && [ -n "${HIP_TOOLKIT_VERSION:-}" ] || exec bash "$(dirname "$0")/toolkit.sh" nvcc "$@"
set -euo pipefail
shopt -s extglob
shopt -u patsub_replacement 2>/dev/null || true # `&` in a value is text

declare -A takes=() actions=() reasons=()
host_patterns=() options=() inputs=() linked=() library_paths=() run_arguments=()
goal=program output='' folder='' language='' standard='' level=0 separable=false dry='' verbose='' for_pytorch=''

fail() { echo "nvcc (hip_compat): $*" >&2 && exit 1; }

while read -r kind names value action; do
  case $kind in
    '##') reason="$names $value $action" ;;
    host) host_patterns+=("$names" "$value $action") ;;
    option)
      for name in ${names//,/ }; do
        if [[ $value == =* ]]; then key=$name$value; else key=$name takes[$name]=$value; fi
        actions[$key]=$action reasons[$key]=$reason
      done
      ;;
  esac
done < <(tr -d '\r' <"$HIP_TOOLKIT/compat/toolkit.txt")

# Splits at commas into `items`, as nvcc does: not after a backslash, and not between double quotes.
split_list() {
  local rest=$1 item='^([^,"\\]|\\.|"([^"\\]|\\.)*")*' text
  items=()
  while [[ $rest && $rest =~ $item ]]; do
    text=${BASH_REMATCH[0]}
    [[ ${rest:${#text}:1} == , ]] || text=$rest
    rest=${rest:${#text}+1} text=${text//\\,/,}
    [[ -z $text ]] || items+=("${text//\\\"/\"}")
  done
}
# Splits into `words` as a shell would, without running anything.
split_words() { mapfile -td '' words < <(xargs -r printf '%s\0' <<<"$*"); }

apply() {
  local word steps
  read -ra steps <<<"$1"
  case ${steps[0]} in
    drop) ;;
    do) "do_${steps[1]}" "${steps[@]:2}" "${@:2}" ;;
    *) for word in "${steps[@]}"; do options+=("${word//'{}'/${2:-}}"); done ;;
  esac
}

do_set() { printf -v "$1" %s "$2"; }
do_append() { run_arguments+=("$2"); }
do_answer() { echo "$1" && exit; }
do_library() { linked+=("-l$1"); }
do_library_path() { library_paths+=("$1"); }
do_define() { [[ $1 == __CUDACC__ ]] || options+=("-D$1"); } # FindCUDA passes it, and rocThrust would take CUDA's side
do_help() { echo "A stand-in for nvcc. It takes these options:" && grep -E '^(##|option)' "$HIP_TOOLKIT/compat/toolkit.txt" && exit; }

do_make() {
  [[ $1 != separable ]] || { separable=true && set -- object; }
  [[ $goal == dependencies && $1 == object ]] || goal=$1
  options+=("${@:2}")
}

do_version() {
  echo "A stand-in that runs hipcc, in place of nvcc: NVIDIA (R) Cuda compiler driver"
  echo "Cuda compilation tools, release ${HIP_TOOLKIT_VERSION%.*}, V$HIP_TOOLKIT_VERSION" && exit
}

do_options_file() {
  local words
  split_words "$(<"$1")"
  read_arguments "${words[@]}"
}

do_linker_options() {
  local items words word
  split_list "$1" && split_words "${items[@]}"
  for word in "${words[@]}"; do linked+=("-Wl,$word"); done
}

do_host_options() {
  local items words word
  split_list "$1" && split_words "${items[@]}"
  for word in "${words[@]}"; do host_option "$word"; done
}

host_option() {
  local at
  case $1 in
    -O?([0-9sgz])) level=${1#-O} && return ;;
    -std=*) standard=${standard:-${1#*=}} && return ;;
    -Wl,* | -l?*) linked+=("$1") && return ;;
  esac
  for ((at = 0; at < ${#host_patterns[@]}; at += 2)); do
    # shellcheck disable=SC2053 # it is a pattern
    if [[ $1 == ${host_patterns[at]} ]]; then apply "${host_patterns[at + 1]}" "$1" && return; fi
  done
  options+=("$1")
}

read_arguments() {
  local word name value key item items
  while (($#)); do
    word=$1 name=${1%%=*} value=${1#*=}
    shift
    if [[ $word == @* ]]; then
      do_options_file "${word#@}"
    elif [[ $word != -?* ]]; then
      inputs+=("$word")
    elif [[ $word == -Werror && ${1:--} != @(all-warnings|cross-*|reorder|deprecated-*|default-*|missing-*|ext-*)* ]]; then
      host_option "$word"
    else
      if [[ -z ${takes[$name]:-} ]]; then
        [[ $word == @(-[DUILl]?*|-[Ot]+([0-9])|-x@(cu|c|c++)) ]] || { host_option "$word" && continue; }
        name=${word:0:2} value=${word:2}
      elif [[ ${takes[$name]} != - && $word == "$name" ]]; then
        (($#)) || fail "$name needs a value"
        value=$1 && shift
      fi
      [[ ${actions[$name=$value]:-} ]] && key=$name=$value || key=$name
      [[ ${actions[$key]} != refuse ]] || fail "$name cannot be used in the AMD build. ${reasons[$key]}"
      case ${takes[$name]} in
        -) apply "${actions[$key]}" ;;
        word) apply "${actions[$key]}" "$value" ;;
        list) split_list "$value" && for item in "${items[@]}"; do apply "${actions[$key]}" "$item"; done ;;
      esac
    fi
  done
}

run() {
  [[ -z $verbose$dry ]] || echo "#\$ $*" >&2
  [[ $dry ]] || "$@"
}

hipcc() {
  local gpu gpus=()
  for gpu in $HIP_ARCH; do gpus+=("--offload-arch=$gpu"); done
  # shellcheck disable=SC2086 # each may hold several words
  run $HIPCC "${gpus[@]}" "$@" -Wno-unused-command-line-argument $HIPFLAGS
}

# compile SOURCE OPTION...
compile() {
  local source=$1 kind=${language:-${1##*.}} common=("-I$HIP_TOOLKIT"/{first,second,include} "-O$level")
  common+=(--system-header-prefix={cub,thrust}/)
  shift
  if [[ $kind == cu ]]; then
    [[ $standard != *++@(98|03|0x|11|1y|14) ]] || local standard=c++17 # the least that ROCm's libraries take
    [[ $separable != true ]] || common+=(-fgpu-rdc)
    [[ $goal != @(preprocessed|dependencies) ]] || common+=(--cuda-host-only)
    hipcc -include "$HIP_TOOLKIT/settings.h" -include "$HIP_TOOLKIT/compat/hip_compat.h" "${common[@]}" "${options[@]}" \
      -Xarch_device -O3 -Wno-unknown-warning-option ${standard:+"-std=$standard"} "$@" -x hip "$source"
  else
    [[ $kind == c ]] && local standard= || kind=c++
    hipcc "${common[@]}" "${options[@]}" -Wno-unknown-warning-option ${standard:+"-std=$standard"} "$@" -x "$kind" "$source"
  fi
}

# Clang's OpenMP code needs LLVM's runtime, which also serves GCC's. With both, each would count its own threads.
choose_openmp() {
  if [[ ${options[*]} == *-fopenmp* ]] && grep -qs __kmpc_ "$1"; then
    ln -sf "$(realpath "$($HIPCC --offload-arch=gfx942 -print-resource-dir)/../../libomp.so")" "$HIP_TOOLKIT/lib64/libgomp.so"
  fi
}

# Makes one object that holds the linked separable device code, under the names by which the others ask for it.
device_link() {
  local file path symbol given=() separate defined waiting handles='' code='' names='^__hip_(fatbin|gpubin_handle)'
  for file in "${objects[@]}" "${linked[@]}"; do
    [[ $file == -* ]] || given+=("$file")
    [[ $file != -l* ]] || for path in "${library_paths[@]}"; do given+=("$path/lib${file#-l}.a"); done
  done
  mapfile -t separate < <(grep -ls __CLANG_OFFLOAD_BUNDLE__hip- /dev/null "${given[@]}" | sort -u)
  defined=$(nm -j --defined-only /dev/null "${given[@]}" 2>/dev/null | grep -E "$names" || true)
  waiting=$(nm -ju /dev/null "${separate[@]}" 2>/dev/null | grep -E "$names" | grep -vxF "${defined:--}" | sort -u || true)
  if [[ $waiting ]]; then
    hipcc -fgpu-rdc --hip-link --cuda-device-only "${separate[@]}" -o "$scratch/code"
    for symbol in $waiting; do
      [[ $symbol == __hip_fatbin* ]] && code+=".weak $symbol; $symbol:"$'\n' || handles+=".weak $symbol; $symbol:"$'\n'
    done
    printf '%s\n' '.section .hip_gpubin_handle,"aw"; .p2align 3' "$handles.zero 8" \
      '.section .hip_fatbin,"a"; .p2align 12' "$code.incbin \"$scratch/code\""
  fi >"$scratch/link.s"
  run cc -Wa,--noexecstack -c "$scratch/link.s" -o "$1"
}

# PyTorch runs hipcc itself, and asks only what the options become.
[[ ${1:-} != --translate ]] || { for_pytorch=yes level=3 && shift; }
split_words "${NVCC_PREPEND_FLAGS:-}" && set -- "${words[@]}" "$@"
split_words "${NVCC_APPEND_FLAGS:-}" && read_arguments "$@" "${words[@]}"
if [[ $for_pytorch ]]; then
  [[ $separable != true ]] || fail "PyTorch cannot link separable device code for ROCm"
  [[ $standard != *++2? ]] || options+=("-std=$standard")
  printf '%s\0' "-O$level" "${options[@]}" "${inputs[@]}" -Xarch_device -O3 && exit
fi

if [[ $verbose$dry ]]; then # CMake reads these lines
  libraries="\"-L$HIP_TOOLKIT/lib64\""
  printf '#$ %s\n' "TOP=$HIP_TOOLKIT" "PATH=$PATH" "INCLUDES=\"-I$HIP_TOOLKIT/include\"" "LIBRARIES= $libraries" \
    "cicc -arch compute_80" "g++ $libraries -lcudadevrt -lcudart_static -lrt -lpthread -ldl" >&2
fi
((${#inputs[@]})) || fail "no input files"
if [[ ${inputs[0]##*/} == @(CMakeCUDACompiler*|sanity*check*cuda*).cu ]]; then # CMake and Meson run these
  IFS=. read -r major minor patch <<<"$HIP_TOOLKIT_VERSION"
  [[ $goal == object ]] && options=(-c) || options=()
  exec c++ -D__{CUDACC,NVCC}__ -D__CUDACC_VER_{MAJOR__="$major",MINOR__="$minor",BUILD__="$patch"} \
    "-I$HIP_TOOLKIT/probe" "${options[@]}" -x c++ "${inputs[0]}" -o "${output:-a.out}"
fi
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

objects=()
for input in "${inputs[@]}"; do
  name=${input##*/}
  name=${folder:+$folder/}${name%.*}
  if [[ $input == *.@(o|obj|lo|a|so|so.*) || (-z $language && $input != *.@(cu|c|cc|cpp|cxx|C)) ]]; then
    objects+=("$input")
    continue
  fi
  case $goal in
    object)
      compile "$input" -c -o "${output:-$name.o}"
      choose_openmp "${output:-$name.o}"
      ;;
    module) compile "$input" --genco -o "${output:-$name.cubin}" ;;
    preprocessed | dependencies) compile "$input" -E ${output:+-o "$output"} ;;
    *)
      objects+=("$scratch/${#objects[@]}-${name##*/}.o")
      # A dependency file is named after what the build asked for.
      [[ " ${options[*]} " != *\ -M?(M)D\ * ]] || depends=(-MT "${output:=a.out}" -MF "${output%.+([^./])}.d")
      [[ " ${options[*]} " != *\ -MF\ * ]] || depends=("${depends[@]:0:2}")
      compile "$input" -c -o "${objects[-1]}" "${depends[@]}"
      choose_openmp "${objects[-1]}"
      ;;
  esac
done

case $goal in
  device-link) device_link "${output:-a_dlink.o}" ;;
  library) run rm -f "${output:=a.a}" && run ar rcs "$output" "${objects[@]}" ;;
  program | run)
    device_link "$scratch/device.o"
    hipcc "${options[@]}" --hip-link "${objects[@]}" "$scratch/device.o" "-L$HIP_TOOLKIT/lib64" "${library_paths[@]/#/-L}" \
      "${linked[@]}" -lhip_compat -o "${output:=a.out}"
    [[ $goal != run ]] || run "$(realpath "$output")" "${run_arguments[@]}"
    ;;
esac
