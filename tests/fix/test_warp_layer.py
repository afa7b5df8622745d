"""The warp layer. `tests/runs/warp-layer.cu` holds it to an NVIDIA GPU's results."""

from recorded import PROGRAMS, simulate


def test_old_code_that_defines_the_masked_calls_does_not_call_itself(fix, run, tool):
    fix("""
        #include <cuda_runtime.h>
        #if CUDART_VERSION < 9000
        __device__ int __shfl_down_sync(unsigned, int v, int by) { return __shfl_down(v, by); }
        #endif
        #if __CUDA_ARCH__ < 800
        __device__ int __reduce_add_sync(unsigned, int v) { return v + __shfl_down_sync(~0u, v, 1); }
        #endif
        struct Pair { int x, y; };
        __device__ Pair __shfl_xor(Pair v, int bits) { return {__shfl_xor(v.x, bits), __shfl_xor(v.y, bits)}; }
        __global__ void k(int* y) { *y = __reduce_add_sync(~0u, __shfl_xor(Pair{y[1], y[2]}, 1).y); }
    """)
    flags = ["--offload-arch=gfx942", "--cuda-device-only", "-fsyntax-only", "-Werror=infinite-recursion"]
    run(
        tool("hipcc"),
        *flags,
        "-xhip",
        "-Ihip_compat",
        "-include",
        "hip_compat/hip_compat.h",
        "a.cu",
        cwd=fix.root,
    )


def test_the_recording_catches_a_layer_that_forgets_the_upper_half(fix, tool):
    tool("hipcc")
    program = PROGRAMS["warp-layer"]
    fix(program.text)
    (fix.root / "hip_compat/hip_compat.h").write_text(
        fix.text().replace("((__lane_id() & 32) | source)", "source")
    )
    printed = simulate(fix.root / "a.cu", "gfx942").lines
    wrong = {tuple(line.split()[:2]) for line in set(printed) - set(program.recording)}
    assert {("shuffles", "64x1"), ("tiles", "96x1"), ("partial_masks", "48x1")} <= wrong
    assert ("shuffles", "32x1") not in wrong
