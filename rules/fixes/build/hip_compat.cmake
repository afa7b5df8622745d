# Written by `hipest fix`. The AMD build for CMake:  cmake -B build-hip -DUSE_HIP=ON -DHIP_ARCH=gfx942
# Include it before project(). The build stays as it is, and finds a stand-in where it looks for CUDA.
include_guard(GLOBAL)
if(CMAKE_VERSION VERSION_LESS 3.19)
  message(FATAL_ERROR "USE_HIP needs CMake 3.19 or later")
endif()
cmake_policy(VERSION 3.19)
set(HIP_ARCH "$ENV{HIP_ARCH}" CACHE STRING "AMD GPUs to build for, such as gfx942;gfx1100. Empty for this machine's")
set(HIPCC "$ENV{HIPCC}" CACHE STRING "The HIP compiler. Empty for hipcc")
set(HIPFLAGS "$ENV{HIPFLAGS}" CACHE STRING "More options for the HIP compiler")
set(ROCM_PATH "$ENV{ROCM_PATH}" CACHE PATH "ROCm's folder, if hipcc does not lie in it")
set(HIP_TOOLKIT "${CMAKE_BINARY_DIR}/hip_toolkit" CACHE INTERNAL "")

foreach(compiler "$CACHE{CMAKE_CUDA_COMPILER}" "$CACHE{CUDA_NVCC_EXECUTABLE}")
  if(compiler AND EXISTS "${CMAKE_BINARY_DIR}/CMakeCache.txt" AND NOT EXISTS "${HIP_TOOLKIT}")
    message(FATAL_ERROR "This build folder is set up for NVIDIA's compiler. Use another for USE_HIP.")
  endif()
endforeach()

execute_process(
  COMMAND "${CMAKE_COMMAND}" -E env "HIP_TOOLKIT=${HIP_TOOLKIT}" "HIP_ARCH=${HIP_ARCH}" "HIPCC=${HIPCC}"
          "HIPFLAGS=${HIPFLAGS}" "ROCM_PATH=${ROCM_PATH}" bash "${CMAKE_CURRENT_LIST_DIR}/toolkit.sh"
  OUTPUT_QUIET COMMAND_ERROR_IS_FATAL ANY)
if(NOT EXISTS "${CMAKE_BINARY_DIR}/CMakeLists.txt" AND NOT EXISTS "${CMAKE_BINARY_DIR}/.gitignore")
  file(WRITE "${CMAKE_BINARY_DIR}/.gitignore" "*\n")
endif()
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS
             "${CMAKE_CURRENT_LIST_DIR}" "${CMAKE_CURRENT_LIST_DIR}/libraries.txt")

# Where CMake and its find modules look first.
set(ENV{PATH} "${HIP_TOOLKIT}/bin:$ENV{PATH}")
set(ENV{CMAKE_PREFIX_PATH} "${HIP_TOOLKIT}:$ENV{CMAKE_PREFIX_PATH}")
set(ENV{CUDACXX} "${HIP_TOOLKIT}/bin/nvcc")
foreach(name CUDA_PATH CUDA_HOME CUDA_ROOT CUDA_BIN_PATH CUDAToolkit_ROOT)
  set(ENV{${name}} "${HIP_TOOLKIT}")
endforeach()
file(STRINGS "${HIP_TOOLKIT}/rocm.txt" hip_compat_rocm)
include_directories("${HIP_TOOLKIT}/include")
include_directories(SYSTEM "${hip_compat_rocm}/include")
link_directories("${HIP_TOOLKIT}/lib64")
list(APPEND CMAKE_BUILD_RPATH "${hip_compat_rocm}/lib")

# These keep to the stand-in, whatever the project sets them to.
function(hip_compat_keep name access value)
  set(wanted "${HIP_TOOLKIT}")
  if(name MATCHES "COMPILER|EXECUTABLE")
    string(APPEND wanted /bin/nvcc)
  endif()
  if(access STREQUAL MODIFIED_ACCESS OR access STREQUAL READ_ACCESS AND NOT value STREQUAL wanted)
    set(${name} "${wanted}" PARENT_SCOPE)
  endif()
endfunction()
set(CMAKE_CUDA_COMPILER "${HIP_TOOLKIT}/bin/nvcc" CACHE FILEPATH "The stand-in for nvcc" FORCE)
set(CUDA_TOOLKIT_ROOT_DIR "${HIP_TOOLKIT}" CACHE PATH "The stand-in for the CUDA toolkit" FORCE)
foreach(name CMAKE_CUDA_COMPILER CUDA_TOOLKIT_ROOT_DIR CUDAToolkit_ROOT)
  variable_watch(${name} hip_compat_keep)
endforeach()

# A path of NVIDIA's toolkit that the project spells out is replaced as each command runs.
foreach(rule COMPILE LINK CUSTOM)
  set_property(DIRECTORY PROPERTY RULE_LAUNCH_${rule} "\"${HIP_TOOLKIT}/bin/launch\"")
endforeach()

# A library's path cannot wait until then, since the file must exist.
function(hip_compat_libraries folder)
  get_property(targets DIRECTORY "${folder}" PROPERTY BUILDSYSTEM_TARGETS)
  get_property(subfolders DIRECTORY "${folder}" PROPERTY SUBDIRECTORIES)
  foreach(target IN LISTS targets)
    foreach(property LINK_LIBRARIES INTERFACE_LINK_LIBRARIES)
      get_target_property(libraries ${target} ${property})
      if(libraries MATCHES "/cuda")
        execute_process(COMMAND "${CMAKE_COMMAND}" -E env "HIP_TOOLKIT=${HIP_TOOLKIT}"
                                bash "${HIP_TOOLKIT}/compat/toolkit.sh" --retarget "${libraries}"
                        OUTPUT_VARIABLE libraries COMMAND_ERROR_IS_FATAL ANY)
        set_property(TARGET ${target} PROPERTY ${property} "${libraries}")
      endif()
    endforeach()
  endforeach()
  foreach(subfolder IN LISTS subfolders)
    hip_compat_libraries("${subfolder}")
  endforeach()
endfunction()
cmake_language(DEFER CALL hip_compat_libraries "${CMAKE_CURRENT_SOURCE_DIR}")
