# Written by `hipest fix`. Takes nvcc's command line, and runs hipcc. An option that is not named here is passed on.
# From here, because hipcc hands its arguments to a shell, and a folder above may have any name.
compat=$(realpath --relative-to=. "$(dirname "$0")")
language= header= link=yes rdc= option=
for word; do
  shift
  if [ -n "$option" ]; then
    word=$option=$word option=
  fi
  case $word in
    # Options whose value is the next word.
    -arch | -code | -gencode | --generate-code | --gpu-architecture | --gpu-code | -ccbin | --compiler-bindir | \
      -Xptxas | --ptxas-options | -Xcudafe | -Xfatbin | -Xnvlink | -Xcompiler | --compiler-options | -Xlinker | \
      -maxrregcount | --maxrregcount | -t | --threads | -cudart | --cudart | -diag-suppress | --diag-suppress | \
      --default-stream | -default-stream | -std | --std | -rdc | -fmad | --fmad | -x | -o | -MF | -MT)
      option=$word ;;
    -o=* | -MF=* | -MT=*) set -- "$@" "${word%%=*}" "${word#*=}" ;;

    # For NVIDIA's GPUs and tools alone. --use_fast_math is dropped since -ffast-math would fold isnan to 0.
    -arch=* | -code=* | -gencode=* | --generate-code=* | --gpu-architecture=* | --gpu-code=* | -ccbin=* | \
      --compiler-bindir=* | -Xptxas=* | --ptxas-options=* | -Xcudafe=* | -Xfatbin=* | -Xnvlink=* | \
      *-maxrregcount=* | -t=* | -t[0-9]* | --threads=* | *-cudart=* | *-diag-suppress=* | *-use_fast_math | \
      *-lineinfo | --generate-line-info | -G | *-expt-* | *-extended-lambda | *-ftz=* | *-prec-div=* | \
      *-prec-sqrt=* | *-fmad=true | -rdc=false | *-default-stream=legacy | *-forward-unknown-to-host-* | \
      -Wno-deprecated-gpu-targets) ;;
    # libraries.txt names what takes their place.
    -lcuda | -lcudart* | -lcudadevrt | -lcublas* | -lcufft* | -lcurand* | -lcusparse* | -lcusolver* | -lnccl* | \
      -lnvrtc | -lnvToolsExt) ;;

    -Xcompiler=* | --compiler-options=*) set -- "$@" $(printf %s "${word#*=}" | tr , ' ') ;;
    -Xlinker=*) set -- "$@" "-Wl,${word#*=}" ;;
    *-std=c++03 | *-std=c++1[14]) set -- "$@" -std=c++17 ;; # the least that ROCm's libraries take
    *-fmad=false) set -- "$@" -ffp-contract=off ;;
    *-default-stream=per-thread) set -- "$@" -fgpu-default-stream=per-thread ;;
    -rdc=true | --relocatable-device-code=true) rdc=yes ;;
    -dc | --device-c) rdc=yes link= && set -- "$@" -c ;;
    -c | -E | -S | -M | -MM) link= && set -- "$@" "$word" ;;
    -x=cu) language=hip ;;
    -x=*) language=${word#*=} ;;
    -*) set -- "$@" "$word" ;;
    *.cu) header=yes && set -- "$@" -x hip "$word" -x none ;;
    *.cpp | *.cc | *.cxx) set -- "$@" -x "${language:-c++}" "$word" -x none ;;
    *.c) set -- "$@" -x "${language:-c}" "$word" -x none ;;
    *) set -- "$@" "$word" ;;
  esac
done

if [ -n "$header" ] || [ "$language" = hip ]; then
  set -- -include "$compat/hip_compat.h" "$@"
fi
for gpu in $HIP_ARCH; do
  set -- "--offload-arch=$gpu" "$@"
done
if [ -n "$link" ]; then
  set -- "$@" --hip-link -L"${ROCM_PATH:-/opt/rocm}/lib" $(sed -n 's/^[a-z]/-l&/p' "$compat/libraries.txt")
fi
exec ${HIPCC:-hipcc} -I"$compat" -Wno-unused-command-line-argument ${rdc:+-fgpu-rdc} "$@" $HIPFLAGS
