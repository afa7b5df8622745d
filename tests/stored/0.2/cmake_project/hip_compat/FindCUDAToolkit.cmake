# Written by `hipest fix`. Stands in for CMake's module in the AMD build.
# The targets are empty: libraries.txt names the ROCm libraries that take their place.
set(CUDAToolkit_FOUND TRUE)
set(CUDAToolkit_INCLUDE_DIRS "${CMAKE_CURRENT_LIST_DIR}")
foreach(library cudart cudart_static cuda_driver cublas cublas_static cublasLt cufft curand cusolver cusparse
                nvml nvrtc nvToolsExt nvtx3 toolkit)
  if(NOT TARGET CUDA::${library})
    add_library(CUDA::${library} INTERFACE IMPORTED GLOBAL)
  endif()
endforeach()
