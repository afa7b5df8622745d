cmake_minimum_required(VERSION 3.25)
set(CMAKE_CUDA_ARCHITECTURES 80 CACHE STRING "GPU architectures to build for")
project(signal_classifier LANGUAGES CXX CUDA)

find_package(CUDAToolkit REQUIRED)
find_path(CUDNN_INCLUDE_DIR cudnn.h REQUIRED)
find_library(CUDNN_LIBRARY cudnn REQUIRED)
find_path(NCCL_INCLUDE_DIR nccl.h REQUIRED)
find_library(NCCL_LIBRARY nccl REQUIRED)

add_executable(signal_classifier src/main.cu src/features.cu src/classifier.cu src/devices.cpp)
target_compile_features(signal_classifier PRIVATE cxx_std_17 cuda_std_17)
target_include_directories(signal_classifier PRIVATE ${CUDNN_INCLUDE_DIR} ${NCCL_INCLUDE_DIR})
target_link_libraries(signal_classifier PRIVATE
    CUDA::cudart CUDA::cublas CUDA::cufft CUDA::curand CUDA::nvml CUDA::nvtx3
    ${CUDNN_LIBRARY} ${NCCL_LIBRARY})
