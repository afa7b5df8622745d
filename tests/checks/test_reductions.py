import pytest

DOWN = "for (int d = 16; d > 0; d /= 2) v += __shfl_down(v, d);"
FIRST_LANES = "if (threadIdx.x % 32 == 0) atomicAdd(y, v);"

RIGHT = [
    f"{DOWN} {FIRST_LANES}",
    f"int lane = threadIdx.x & 31; {DOWN} if (n && 0 == lane) y[threadIdx.x / 32] = v;",
    f"for (int d = 1; d < 32; d *= 2) {{ float t = __shfl_xor(v, d); v = fmaxf(v, t); }} {FIRST_LANES}",
    f"if (blockIdx.x >= n) return; for (int i = 0; i < n; i++) {{ v = x[i * n + threadIdx.x]; {DOWN} {FIRST_LANES} }}",
    f"__shared__ float s[128]; {DOWN} s[threadIdx.x] = v; __syncthreads(); if (threadIdx.x == 0) *y = s[32];",
    f"{DOWN} switch (threadIdx.x % 32) {{ case 0: atomicAdd(y, v); break; default: y[1] = 0; }}",
]
WRONG = [
    f"{DOWN} if (n || threadIdx.x % 32 == 0) atomicAdd(y, v);",
    f"{DOWN} y[threadIdx.x] = v;",
    f"{DOWN} if (threadIdx.x % warpSize == 0) atomicAdd(y, v);",
    f"{DOWN} if (threadIdx.x % 32 == 0) y[threadIdx.x / warpSize] = v;",
    f"{DOWN} {FIRST_LANES} y[threadIdx.x] = __shfl(x[threadIdx.x], 0);",
    f"{DOWN} if (threadIdx.x % 32 == 0) return; else atomicAdd(y, v);",
    f"for (int i = 0; i < n; i++) {{ {DOWN} {FIRST_LANES} }}",
    f"for (int d = 16; d > 0; d /= 2) v += __shfl_up(v, d); {FIRST_LANES}",
    f"for (int d = 1; d < 32; d++) v += __shfl_down(v, d); {FIRST_LANES}",
    f"for (int d = 16; d > 0; d /= 2) y[threadIdx.x] = v += __shfl_down(v, d); {FIRST_LANES}",
    f"__shared__ float s[128]; {DOWN} s[threadIdx.x] = v; __syncthreads(); if (threadIdx.x == 0) *y = s[n];",
    f"{DOWN} switch (threadIdx.x % 32) {{ case 0: break; case 31: atomicAdd(y, v); default: ; }}",
    f"{DOWN} if (threadIdx.x % 32 == 0) *y = v; if (blockIdx.x == 3) y[threadIdx.x] = v;",
    f"{DOWN} {FIRST_LANES} report(v);",
]


@pytest.mark.parametrize("body", RIGHT + WRONG)
def test_a_reduction_is_right_only_if_first_lanes_alone_read_it(scan, body):
    kernel = f"__global__ void k(float* y, float* x, int n) {{ float v = x[threadIdx.x]; {body} }}"
    verdicts = {site.verdict for site in scan({"a.cu": kernel}).sites}
    assert verdicts == ({"manual"} if body in WRONG else {"review"})


@pytest.mark.parametrize(("steps", "verdict"), [(5, "review"), (2000, "manual")])
def test_a_shift_that_cannot_be_followed_to_its_end_is_not_called_harmless(scan, steps, verdict):
    shifts = "v += __shfl_down(v, 1);\n" * steps
    code = f"__global__ void k(float* y) {{\nfloat v = y[threadIdx.x];\n{shifts}if (threadIdx.x % 32 == 0) *y = v;\n}}"
    result = scan({"a.hip": "#include <hip/hip_runtime.h>\n" + code})
    assert {site.verdict for site in result.sites if site.line == steps + 4} == {verdict}
