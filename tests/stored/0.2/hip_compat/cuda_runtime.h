// Written by `hipest fix`. Stands in for CUDA's header of this name in the AMD build.
#pragma once
#include "hip_compat.h"

// [header] HIP's counterpart.
#include <hip/hip_runtime.h>
