"""Seeded kernels that use the warp in many spellings. Each keeps to one width, but for a slip now and then."""

from dataclasses import dataclass
from random import Random

ITEMS = 2048
"""In each of a kernel's two arrays."""
_SLIP = 0.12


@dataclass(frozen=True)
class Kernel:
    name: str
    family: str
    code: str
    """With a function `run` that launches it, in a namespace of its name."""


class _Writer:
    def __init__(self, random: Random) -> None:
        self.random, self.pick = random, random.choice
        self.is_native, self.spans = random.random() < 0.45, random.random() < 0.6
        self.warp = self.pick(["32", "32", "WARP_SIZE", "kGroup"])
        self.threads = self.pick([64, 96, 128, 128, 192, 256])
        self.helpers: list[str] = []

    def slips(self) -> bool:
        return self.random.random() < _SLIP

    def size(self) -> str:
        return "warpSize" if self.is_native != self.slips() else self.warp

    def width(self) -> str:
        if self.is_native:
            return ", 32" if self.slips() else self.pick(["", "", ", warpSize"])
        return "" if self.spans or self.slips() else f", {self.warp}"

    def less(self, by: int = 1) -> str:
        size = self.size()
        return str(32 - by) if size == "32" else f"({size} - {by})"

    def lane(self) -> str:
        own = ["__lane_id()"] if self.is_native else ["(__lane_id() & 31)"]
        return self.pick(
            [f"t % {self.size()}", f"(t & {self.less()})", f"t - t / {self.size()} * {self.size()}", *own]
        )

    def group(self, of: str) -> str:
        size = self.size()
        return f"({of} >> 5)" if size == "32" and self.pick([0, 1]) else f"{of} / {size}"

    def combine(self) -> str:
        return self.pick(["v += {}", "v = v + {}", "v = max(v, {})", "v ^= {}"])

    def wrapped(self, body: str) -> str:
        """Statements that change `v`, in place or behind something."""
        name = f"step{len(self.helpers)}"
        helper, use = self.pick([
            ("", "{ @ }"),
            (f"__device__ int {name}(int v, int lane) {{ @ return v; }}", f"v = {name}(v, lane);"),
            (f"template <class T> __device__ void {name}(T& v, int lane) {{ @ }}", f"{name}(v, lane);"),
            (f"__device__ void {name}(int* p, int lane) {{ int v = *p; @ *p = v; }}", f"{name}(&v, lane);"),
            (f"#undef STEP{len(self.helpers)}\n#define STEP{len(self.helpers)}(v) do {{ @ }} while (0)", f"STEP{len(self.helpers)}(v);"),
            ("", f"auto {name} = [&](int v) {{ @ return v; }}; v = {name}(v);"),
            (f"struct {name} {{ __device__ static int of(int v, int lane) {{ @ return v; }} }};", f"v = {name}::of(v, lane);"),
        ])  # fmt: skip
        self.helpers.append(helper.replace("@", body))
        return use.replace("@", body)

    def reduction(self, combine: str) -> str:
        size, shuffle = self.size(), self.pick(["down", "xor"])
        step = combine.format(f"__shfl_{shuffle}(v, d{self.width()})")
        half = "16" if size == "32" else f"{size} / 2"
        forms = [
            f"for (int d = {half}; d > 0; d /= 2) {step};",
            f"for (unsigned d = {size} >> 1; d; d >>= 1) {{ {step}; }}",
            f"int d = {size}; while (d >>= 1) {step};",
            f"for (int d = 1; d < {size}; d <<= 1) {step};",
        ]
        if size == "32":
            forms.append(" ".join(step.replace(", d", f", {d}") + ";" for d in (16, 8, 4, 2, 1)))
        return self.wrapped(self.pick(forms))

    def scan(self) -> str:
        take = self.pick(
            ["if (lane >= d) v += u;", "v += lane < d ? 0 : u;", "if (lane < d) continue; v += u;"]
        )
        return self.wrapped(
            f"for (int d = 1; d < {self.size()}; d *= 2) {{ int u = __shfl_up(v, d{self.width()}); {take} }}"
        )

    def vote(self, test: str) -> str:
        if self.is_native or self.spans or self.slips():
            return f"__ballot({test})"
        return (
            f"(unsigned)(__ballot({test}) >> {self.pick(['(__lane_id() & 32)', '(__lane_id() / 32 * 32)'])})"
        )

    def count(self, bits: str) -> str:
        return f"__popc{'ll' if self.is_native != self.slips() else ''}({bits})"

    def first(self, then: str) -> str:
        return self.pick(
            [f"if (lane == 0) {then};", f"if (!lane) {{ {then}; }}", f"if (lane > 0) return; {then};"]
        )

    # The families

    def total(self) -> str:
        return self.reduction("v += {}") + self.first("atomicAdd(out, v)")

    def totals_of_warps(self) -> str:
        return self.reduction(self.combine()) + self.first(f"out[{self.group('i')}] = v")

    def total_for_each_lane(self) -> str:
        return self.reduction(self.combine()) + "out[i] = v - in[i];"

    def total_of_block(self) -> str:
        warps = f"(blockDim.x + {self.less()}) / {self.size()}"
        if self.pick([True, False]):
            rest = f"if (t == 0) {{ v = 0; for (int w = 0; w < {warps}; w++) v += parts[w]; }}"
        else:
            rest = f"v = t < {warps} ? parts[t] : 0; if (warp == 0) {{ {self.reduction('v += {}')} }}"
        rest += " if (t == 0) out[blockIdx.x] = v;"
        return f"{self.reduction('v += {}')} if (lane == 0) parts[warp] = v; __syncthreads(); {rest}"

    def scan_of_warps(self) -> str:
        return self.scan() + "out[i] = v;"

    def scan_of_block(self) -> str:
        keep = self.pick([
            f"if (lane == {self.less()}) parts[warp] = v;",
            f"int last = __shfl(v, {self.less()}{self.width()}); if (lane == 0) parts[warp] = last;",
        ])  # fmt: skip
        return (
            f"{self.scan()} {keep} __syncthreads(); for (int w = 0; w < warp; w++) v += parts[w]; out[i] = v;"
        )

    def broadcast(self) -> str:
        source = self.pick(["0", "5", self.less(), f"(lane + 1) % {self.size()}", "lane ^ 1"])
        return self.wrapped(f"v -= __shfl(v, {source}{self.width()});") + "out[i] = v;"

    def neighbour(self) -> str:
        edge = self.pick(
            [
                "",
                f"if (lane == {self.less()}) next = in[i + 1];",
                f"if (lane + 1 >= {self.size()}) next = in[i + 1];",
            ]
        )
        return f"int next = __shfl_down(v, 1{self.width()}); {edge} out[i] = next - v;"

    def counted_votes(self) -> str:
        then = self.pick(["atomicAdd(out, c)", f"out[{self.group('i')}] = c"])
        return f"auto votes = {self.vote('v % 3 == 0')}; int c = {self.count('votes')}; {self.first(then)}"

    def rank(self) -> str:
        one = "1ull" if self.is_native != self.slips() else "1u"
        before = self.count(f"votes & (({one} << lane) - 1)")
        return f"auto votes = {self.vote('v & 1')}; out[i] = {before};"

    def flags(self) -> str:
        test = self.pick(["__any(v % 40 == 0)", "!__all(v % 40)", f"{self.vote('v % 40 == 0')} != 0"])
        return self.pick(
            [
                f"out[i] = {test};",
                f"if ({test}) out[i] = 1;",
                f"if ({test}) {{ if (v % 40 == 0) out[i] = 1; }}",
            ]
        )

    def rows(self) -> str:
        sum_up = f"v = 0; for (int c = lane; c < n; c += {self.size()}) v += in[r * n + c]; {self.reduction('v += {}')}"
        step = self.group("(gridDim.x * blockDim.x)")
        return f"for (int r = {self.group('i')}; r < n / 8; r += {step}) {{ {sum_up} if (lane == 0) out[r] = v; }}"


FAMILIES = (
    "total", "totals_of_warps", "total_for_each_lane", "total_of_block", "scan_of_warps", "scan_of_block",
    "broadcast", "neighbour", "counted_votes", "rank", "flags", "rows",
)  # fmt: skip


def generated(seed: int) -> Kernel:
    writer, name, family = _Writer(Random(seed)), f"kernel{seed}", FAMILIES[seed % len(FAMILIES)]
    body = getattr(writer, family)()
    constant = {"WARP_SIZE": "#define WARP_SIZE 32", "kGroup": "constexpr int kGroup = 32;"}.get(
        writer.warp, ""
    )
    lines = [
        "#include <hip/hip_runtime.h>",
        f"namespace {name} {{",
        constant,
        *writer.helpers,
        "__global__ void kernel(const int* in, int* out, int n) {",
        "__shared__ int parts[64];" if "parts" in body else "",
        "const int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;",
        f"const int lane = {writer.lane()};",
        f"const int warp = {writer.group('t')};" if "parts" in body else "",
        "int v = in[i];",
        body,
        "}",
        f"void run(const int* in, int* out) {{ kernel<<<2, {writer.threads}>>>(in, out, 100); }}",
        "}",
    ]
    return Kernel(name, family, "\n".join(filter(None, lines)) + "\n")


def program(kernels: list[Kernel]) -> str:
    """Prints a digest of what each kernel stores."""
    runs = ", ".join(f"{kernel.name}::run" for kernel in kernels)
    return f"""{"".join(kernel.code for kernel in kernels)}
#include <cstdio>
int main() {{
  static int host[{ITEMS}];
  int *in, *out;
  hipMalloc(&in, sizeof host);
  hipMalloc(&out, sizeof host);
  unsigned state = 1;
  for (int& item : host) item = (state = state * 1664525 + 1013904223) >> 20;
  hipMemcpy(in, host, sizeof host, hipMemcpyHostToDevice);
  for (auto run : {{{runs}}}) {{
    hipMemset(out, 0, sizeof host);
    run(in, out);
    hipMemcpy(host, out, sizeof host, hipMemcpyDeviceToHost);
    unsigned long digest = 0;
    for (int item : host) digest = digest * 1000003 + item;
    printf("%lu\\n", digest);
  }}
}}
"""
