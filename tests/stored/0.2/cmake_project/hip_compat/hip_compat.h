// Written by `hipest fix`. Lets the CUDA sources build for AMD GPUs as they are:
//   hipcc -x hip -Ihip_compat -include hip_compat/hip_compat.h FILE.cu
// This folder is yours to edit. A later run adds what new code needs, and changes nothing that is here.
// Keep the lines that start with a name in brackets: by them hipest knows what is cured.
#pragma once

#ifndef __HIP_PLATFORM_AMD__
#define __HIP_PLATFORM_AMD__
#endif

// [runtime] nvcc includes CUDA's runtime header by itself. Launches need nothing more.
#include <hip/hip_runtime.h>

// [aliases] HIP's names for the CUDA names in use.
#define cudaDeviceReset hipDeviceReset
