"""Which uses of textures the software sampler cures. `tests/runs/textures.cu` holds it to a real GPU."""

import re

from hipest.rules.load import load_rules
from recorded import PROGRAMS, simulate

FETCH = "__global__ void k(float* y, cudaTextureObject_t t) { *y = tex2D<float>(t, 1, 2); }\n"


def test_a_target_with_texture_units_gets_no_sampler(fix):
    fix(PROGRAMS["textures"].text, {"target": "gfx1100"})
    assert "texture-memory" not in fix.text()


def test_only_what_is_used_is_written(fix):
    fix(FETCH)
    assert "[texture-sampler]" in fix.text() and fix.left() == []
    assert "[texture-arrays]" not in fix.text() and "[surfaces]" not in fix.text()


def test_what_the_sampler_lacks_stays_manual(fix):
    lacking = {
        "__global__ void a(float* y, cudaTextureObject_t t) { *y = texCubemap<float>(t, 1, 2, 3); }": "texture-fetch",
        "__global__ void b(float* y, cudaTextureObject_t t) { *y = tex2DLod<float>(t, 1, 2, 3); }": "texture-fetch",
        "texture<float, 2> r; __global__ void c(float* y) { *y = tex2D(r, 1, 2); }": "texture-reference-fetch",
        "void d(cudaArray_t* a) { cudaMalloc3DArray(a, 0, {}, cudaArrayCubemap); }": "texture-hardware",
        "void e(cudaMipmappedArray_t* a) { cudaMallocMipmappedArray(a, 0, {}, 1, 0); }": "texture-creation",
        "void f(cudaTextureDesc* how) { how->sRGB = 1; }": "srgb-texture",
        "void g(cudaTextureDesc how) { how.sRGB = true; }": "srgb-texture",
    }
    fix(FETCH + "\n".join(lacking))
    assert fix.left() == list(lacking.values())


def test_a_texture_that_it_cannot_make_stops_the_program(fix, tool):
    tool("hipcc")
    fix(
        "int main() { cudaResourceDesc where = {}; cudaTextureDesc how = {}; cudaResourceViewDesc view = {};\n"
        "  cudaTextureObject_t t; cudaCreateTextureObject(&t, &where, &how, &view); }"
    )
    run = simulate(fix.root / "a.cu", "gfx942")
    assert run.built and run.lines == ["exit status -6"] and "a resource view" in run.errors


def test_a_c_file_does_not_see_the_shims(fix):
    code = "#include <cuda_runtime.h>\nvoid f(cudaArray_t* a) { cudaMallocArray(a, 0, 4, 4, 0); }\n"
    fix({"a.cu": code, "b.c": code})
    assert [(site.file, site.rule) for site in fix.rescan().sites if site.verdict == "manual"] == [
        ("b.c", "texture-creation")
    ]


def test_the_host_takes_the_software_path_on_just_the_targets_without_texture_units(fix):
    fix(FETCH)
    without = tuple(re.findall(r'strncmp\(gpu.gcnArchName, "(\w+)"', fix.text()))
    for target in load_rules().data.target:
        assert target.name.startswith(without) != target.textures, target.name
