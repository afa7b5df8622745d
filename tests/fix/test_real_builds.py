"""The command that `hipest fix` prints, run with the real build systems and hipcc."""

import json
import os
import sys
import sysconfig
from pathlib import Path

import pytest

KERNEL = """
    #if FIRST + SECOND != 3 || defined(HOST_ONLY)
    #error the definitions are not those of the CUDA build
    #endif
    #if defined(__HIP_DEVICE_COMPILE__) && (defined(__FAST_MATH__) || !defined(__OPTIMIZE__))
    #error a host option reached the kernels
    #endif
    __device__ int vote();
    __global__ void k(int* p) { *p = vote(); }
    void go() { k<<<1, 32>>>(nullptr); }
    """
SOURCES = {
    "gpu/go.cu": KERNEL,
    "gpu/vote.cu": "__device__ int vote() { return __ballot_sync(0xffffffff, 1); }\n",
    "main.cpp": """
        #include <cublas_v2.h>
        #include <cuda_runtime.h>
        void go();
        int main() { cublasHandle_t h; go(); return cublasCreate(&h) + cudaDeviceSynchronize(); }
        """,
}
BUILDS = {
    "recursive make, linked by the host": {
        "Makefile": """
            CUDA := /usr/local/cuda
            demo: main.cpp
            \t$(MAKE) -C gpu
            \tg++ -Wall -Werror -I$(CUDA)/include $< gpu/link.o gpu/libgpu.a -L$(CUDA)/lib64 -lcublas -lcudart -o $@
            """,
        "gpu/Makefile": """
            NVCC := $(shell which nvcc) -ccbin g++
            libgpu.a: go.o vote.o
            \t/usr/local/cuda/bin/nvcc -dlink $^ -o link.o
            \tnvcc -lib $^ -o $@
            %.o: %.cu
            \t$(NVCC) -dc -O0 -Xcompiler -ffast-math -DFIRST=1,SECOND=2 -arch=sm_80 $<
            """,
    },
    "cmake's language": {
        "CMakeLists.txt": """
            cmake_minimum_required(VERSION 3.19)
            set(CMAKE_CUDA_COMPILER /usr/local/cuda/bin/nvcc)
            project(demo CXX)
            include(CheckLanguage)
            check_language(CUDA)
            set(CMAKE_CUDA_ARCHITECTURES 80)
            enable_language(CUDA)
            if(CMAKE_CUDA_COMPILER_VERSION VERSION_LESS 11)
              message(FATAL_ERROR "too old")
            endif()
            set(CMAKE_MODULE_PATH cmake)
            set(CMAKE_CXX_FLAGS "-ffast-math -DHOST_ONLY -I/usr/local/cuda/include")
            set(CMAKE_CUDA_FLAGS "-DFIRST=1 --extended-lambda")
            find_package(CUDAToolkit 11 REQUIRED)
            add_subdirectory(gpu)
            add_executable(demo main.cpp)
            target_link_libraries(demo gpu CUDA::cublas /usr/local/cuda/lib64/libcudart.so cuda)
            """,
        "gpu/CMakeLists.txt": """
            add_library(gpu STATIC go.cu vote.cu)
            target_compile_definitions(gpu PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:SECOND=2>)
            set_target_properties(gpu PROPERTIES CUDA_SEPARABLE_COMPILATION ON CUDA_RESOLVE_DEVICE_SYMBOLS ON)
            """,
    },
    "FindCUDA": {
        "CMakeLists.txt": """
            cmake_minimum_required(VERSION 3.10)
            project(demo)
            set(CUDA_TOOLKIT_ROOT_DIR /usr/local/cuda)
            find_package(CUDA 10 REQUIRED)
            set(CMAKE_CXX_FLAGS "-std=c++11 -ffast-math -Wall")
            set(CUDA_SEPARABLE_COMPILATION ON)
            cuda_add_executable(demo main.cpp gpu/go.cu gpu/vote.cu OPTIONS -DFIRST=1 -DSECOND=2 -arch=sm_80)
            cuda_add_cublas_to_target(demo)
            """
    },
    "meson": {
        "meson.build": """
            project('demo', 'cpp', 'cuda')
            blas = dependency('cuda', version: '>=11', modules: ['cublas'])
            executable('demo', 'main.cpp', 'gpu/go.cu', 'gpu/vote.cu', dependencies: blas,
                       cuda_args: ['-DFIRST=1', '-DSECOND=2', '-rdc=true'])
            """
    },
    "autoconf": {
        "configure.ac": "AC_INIT([demo], [1])\n",
        "configure": '#!/bin/sh\nsed "s|@NVCC@|$(command -v nvcc)|" Makefile.in >Makefile\n',
        "Makefile.in": "demo:\n\t@NVCC@ -rdc=true -DFIRST=1,SECOND=2 main.cpp gpu/*.cu -lcublas -o $@\n",
    },
}
# What a ROCm build of PyTorch gives a setup.py, as far as the edit uses it.
PYTORCH = {
    "torch/__init__.py": "class version:\n    hip = '7.2'\n",
    "torch/utils/__init__.py": "",
    "torch/utils/cpp_extension.py": "def CUDAExtension(name, sources, **settings):\n    return settings\n",
    "setuptools.py": "import json\ndef setup(ext_modules):\n    print(json.dumps(ext_modules[0]))\n",
}
CONVERT = """
import os, sys
from hipify.hipify_python import hipify
top, source = os.getcwd(), os.path.abspath(sys.argv[1])
done = hipify(project_directory=top, output_directory=top, includes=[top + "/*"], extra_files=[source],
              is_pytorch_extension=True, hipify_extra_files_only=True)
print(done[source].hipified_path)
"""


def programs(root):
    return [path.read_bytes() for path in root.rglob("demo") if path.is_file()]


@pytest.mark.parametrize("name", BUILDS)
def test_the_printed_command_links_for_the_chosen_gpu(fix, run, tool, name):
    settings = os.environ | {"HIPCC": tool("hipcc")}
    tool({"meson": "meson"}.get(name, "cmake"))
    planned = fix(SOURCES | BUILDS[name])
    for script in fix.root.glob("configure"):
        script.chmod(0o755)
    run("sh", "-c", planned.advice[-1].removeprefix("Build with: "), env=settings)
    (program,) = programs(fix.root)
    assert b"amdhsa--gfx942" in program and b"libhipblas" in program and b"libcu" not in program
    assert (planned.after.summary.grade == "ported") == (name not in ("meson", "autoconf"))
    assert fix.rescan().summary == planned.after.summary or name == "autoconf"  # which writes a Makefile


def test_configuring_again_builds_for_the_new_gpu(fix, run, tool):
    cmake = "cmake_minimum_required(VERSION 3.19)\nproject(demo CUDA)\nadd_executable(demo a.cu)\n"
    fix({"CMakeLists.txt": cmake, "a.cu": "__global__ void k() {}\nint main() { k<<<1, 1>>>(); }\n"})
    root = fix.root.rename(fix.root.with_name("Ann's code"))
    for gpu in ("gfx942", "gfx1100"):
        run(tool("cmake"), "-Bb", "-DUSE_HIP=ON", f"-DHIP_ARCH={gpu}", f"-DHIPCC={tool('hipcc')}", cwd=root)
        run("cmake", "--build", "b", cwd=root)
        assert f"amdhsa--{gpu}".encode() in programs(root)[0]


@pytest.mark.parametrize("link", ["g++ -fopenmp a.o -lcudart", "nvcc -Xcompiler -fopenmp a.o -lgomp"])
def test_openmp_beside_kernels_gets_one_runtime(fix, run, tool, link):
    code = "#include <omp.h>\nint main() {\n#pragma omp parallel\n  cudaSetDevice(omp_get_thread_num());\n}\n"
    makefile = f"demo:\n\tnvcc -Xcompiler -fopenmp -c a.cu\n\t{link} -o $@\n"
    fix({"a.cu": code, "Makefile": makefile})
    run(tool("make"), "USE_HIP=1", "HIP_ARCH=gfx942", f"HIPCC={tool('hipcc')}", cwd=fix.root)
    needed = run("readelf", "-d", fix.root / "demo")
    assert "libomp" in needed and "libgomp" not in needed


def test_an_extension_compiles_as_pytorch_would_compile_it(fix, run, tool, write, tmp_path):
    kit = Path(os.environ.get("HIPEST_TOOLCHAIN") or pytest.skip("needs HIPEST_TOOLCHAIN"), "pytorch")
    setup = """
        from setuptools import setup
        from torch.utils import cpp_extension
        flags = {"nvcc": ["-DFIRST=1,SECOND=2", "--use_fast_math", "-gencode", "arch=compute_80,code=sm_80"]}
        setup(ext_modules=[cpp_extension.CUDAExtension("e", ["e.cu"], extra_compile_args=flags, libraries=["cublas"])])
        """
    code = """
        #include <c10/cuda/CUDAStream.h>
        static_assert(FIRST + SECOND == 3);
        __global__ void k(int* p) { *p = __dp4a(*p, 1, __shfl_down_sync(0xffffffff, *p, 16)); }
        void go() { k<<<1, 32, 0, c10::cuda::getCurrentCUDAStream()>>>(nullptr); }
        """
    assert fix({"setup.py": setup, "e.cu": code}).after.summary.manual_sites == 0
    path = f"{write(PYTORCH, tmp_path / 'packages')}:{kit}"
    how = {"cwd": fix.root, "env": os.environ | {"PYTHONPATH": path, "HIPCC": tool("hipcc")}}
    extension = json.loads(run(sys.executable, "setup.py", **how))
    converted = run(sys.executable, "-c", CONVERT, "e.cu", **how).splitlines()[-1]
    options = [
        "-std=c++20",
        "-DUSE_ROCM=1",
        "-DHIPBLAS_V2",
        "-D__HIP_NO_HALF_OPERATORS__=1",
        f"-I{kit}/include",
    ]
    options += [f"-I{sysconfig.get_paths()['include']}", *extension["extra_compile_args"]["nvcc"]]
    run(tool("hipcc"), "--offload-arch=gfx942", *options, "-c", converted, "-o", "e.o", **how)
    assert extension["libraries"] == ["hipblas"] and b"amdhsa--gfx942" in (fix.root / "e.o").read_bytes()


def test_rocms_libraries_take_the_place_of_the_projects_copies(fix, run, tool):
    copy = "namespace %s {}\n#error the copy was read\n"
    files = {
        "ext/cub/cub.cuh": copy % "cub",
        "ext/thrust/device_vector.h": copy % "thrust",
        "ext/thrust/version.h": copy % "thrust",
        "a.cu": "#include <cub/cub.cuh>\n#include <thrust/version.h>\nint main() { cub::Sum(); }\n",
        "Makefile": "a.i:\n\tnvcc -Iext -E a.cu -o $@\n",
    }
    assert fix(files).after.summary.grade == "ported"
    run(tool("make"), "USE_HIP=1", "HIP_ARCH=gfx942", f"HIPCC={tool('hipcc')}", cwd=fix.root)
    assert "hipcub::Sum" in (fix.root / "a.i").read_text()


@pytest.mark.parametrize("compiler", ["nvcc -x cu", "g++"])
def test_calls_link_with_cudas_own_parameter_types(fix, run, tool, compiler):
    code = """
        #include <cusolverSp.h>
        void solve(cublasHandle_t h, const float** a, float** b, const int* pivots, int* info, void* const* any) {
          cublasSgetrsBatched(h, CUBLAS_OP_N, 8, 1, a, 8, pivots, b, 8, info, 1);
          cublasSgetrsBatched(h, CUBLAS_OP_N, 8, 1, b, 8, NULL, b, 8, info, 1);
          cublasSgetriBatched(h, 8, a, 8, pivots, b, 8, info, 1);
          cublasGemmBatchedEx(h, CUBLAS_OP_N, CUBLAS_OP_N, 8, 8, 8, a, any, CUDA_R_32F, 8, any, CUDA_R_32F, 8, a, any,
                              CUDA_R_32F, 8, 1, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
        }
        void size(cusparseHandle_t h, cusparseSpVecDescr_t x, cusparseDnVecDescr_t y, const void* dot, size_t* n) {
          cusparseSpVV_bufferSize(h, CUSPARSE_OPERATION_NON_TRANSPOSE, x, y, dot, CUDA_R_32F, n);
        }
        void set(cudaGraphExec_t graph, cudaGraphNode_t node, const cudaMemcpy3DParms* copy) {
          cudaGraphExecMemcpyNodeSetParams(graph, node, copy);
        }
        int main() {}
        """
    makefile = f"demo:\n\t{compiler} a.cpp -lcusolver -lcudart -o $@\n"
    assert fix({"a.cpp": code, "Makefile": makefile}).after.summary.grade == "ported"
    run(tool("make"), "USE_HIP=1", "HIP_ARCH=gfx942", f"HIPCC={tool('hipcc')}", cwd=fix.root)
