# Written by `hipest fix`. The AMD build for Make:  make USE_HIP=1 HIP_ARCH=gfx942
# The build stays as it is, and finds a stand-in where it looks for CUDA; toolkit.sh has the settings.
# Run `make clean` when you change the vendor or the GPU.
hip_compat := $(lastword $(MAKEFILE_LIST))
MAKEFILE_LIST := $(filter-out $(hip_compat),$(MAKEFILE_LIST))

ifndef HIP_TOOLKIT_VERSION
override HIP_TOOLKIT := $(shell HIP_ARCH='$(HIP_ARCH)' HIPCC='$(HIPCC)' HIPFLAGS='$(HIPFLAGS)' ROCM_PATH='$(ROCM_PATH)' \
  HIP_TOOLKIT='$(HIP_TOOLKIT)' bash $(dir $(hip_compat))toolkit.sh)
ifneq ($(words $(HIP_TOOLKIT)),1)
$(error The stand-in toolkit needs ROCm, and a folder without blanks in HIP_TOOLKIT)
endif
endif

# Every command, in a recipe or in $(shell), gets the stand-in on its paths, and in place of NVIDIA's folders.
override .SHELLFLAGS := $(HIP_TOOLKIT)/bin/shell
export MAKEFILES := $(HIP_TOOLKIT)/compat/hip_compat.mk
export CUDA_PATH := $(HIP_TOOLKIT)
export CUDA_HOME := $(HIP_TOOLKIT)
export CUDA_ROOT := $(HIP_TOOLKIT)
HIP_NVCC := $(HIP_TOOLKIT)/bin/nvcc
