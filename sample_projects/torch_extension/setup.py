from pathlib import Path

from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension

sources = ["csrc/bindings.cpp", *sorted(str(path) for path in Path("csrc").glob("*.cu"))]
nvcc_flags = ["-O3", "--use_fast_math", "-gencode", "arch=compute_80,code=sm_80"]

setup(
    name="rowops",
    version="0.3.0",
    packages=["rowops"],
    install_requires=["torch>=2.4"],
    ext_modules=[CUDAExtension("rowops._C", sources, extra_compile_args={"nvcc": nvcc_flags})],
    cmdclass={"build_ext": BuildExtension},
)
