# Written by `hipest fix`. The AMD build for Make:  make USE_HIP=1 HIP_ARCH=gfx942
# Use $(HIP_NVCC) where the CUDA build uses nvcc. Run `make clean` when you change vendor.
HIP_COMPAT := $(abspath $(dir $(lastword $(MAKEFILE_LIST))))
ifeq ($(strip $(shell pwd -P | LC_ALL=C tr -d 'A-Za-z0-9_./+ -' | wc -c)),1)
HIP_NVCC := sh '$(HIP_COMPAT)/nvcc.sh'
else
# A shell could take the name of this folder for code. Linux has another for as long as make runs.
HIP_NVCC := sh /proc/$(shell echo $$PPID)/cwd/$(dir $(lastword $(MAKEFILE_LIST)))nvcc.sh
endif

# HIP_ARCH may name several GPUs. Without it, hipcc builds for those of this machine.
HIPCC ?= hipcc
ROCM_PATH ?= $(abspath $(dir $(realpath $(shell command -v $(HIPCC))))..)
export ROCM_PATH HIPCC HIP_ARCH HIPFLAGS

# For sources that the host compiler builds.
export CPATH := $(HIP_COMPAT):$(ROCM_PATH)/include$(if $(value CPATH),:$(value CPATH))
