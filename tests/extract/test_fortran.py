import pytest


def sizes(result):
    return [(gap.path, gap.language, gap.kernels, gap.routines, gap.lines) for gap in result.not_sized]


LOOPS = "do j = 1, n\n  inner: do i = 1, n\n    a(i, j) = 'end do' ! end do\n\n  end do inner\nENDDO\n"
ROUTINE = "subroutine k(a)\n  real :: a(:)\n  a(1) = 0\nend subroutine\n"
HOST = "call after()\ndo i = 1, n\nend do\nend\n"


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        (f"!$cuf kernel do(2) <<<*, *>>>\n{LOOPS}", ("CUDA Fortran", 1, 0, 6)),
        (f"attributes(global) {ROUTINE}", ("CUDA Fortran", 1, 0, 4)),
        (f"ATTRIBUTES(HOST, DEVICE) &\n  {ROUTINE}", ("CUDA Fortran", 0, 1, 5)),
        ("attributes(device) :: a\n", ("CUDA Fortran", 0, 0, 1)),
        (f"interface\nattributes(global) {ROUTINE}end interface\n", ("CUDA Fortran", 0, 0, 1)),
        (f"!$acc parallel &\n!$acc& loop\n{LOOPS}", ("OpenACC", 1, 0, 7)),
        (f"!$acc kernels\n{LOOPS}{LOOPS}!$acc end kernels\n", ("OpenACC", 1, 0, 12)),
        ("subroutine k(a)\n!$acc routine seq\na = 0\nend\n", ("OpenACC", 0, 1, 4)),
        ("C$ACC PARALLEL LOOP\n  DO 10 J=1,N\n  DO 10 I=1,N\nC note\n10 A(I,J)=0\n", ("OpenACC", 1, 0, 4)),
        (f"!$omp target teams distribute\n{LOOPS}", ("OpenMP offloading", 1, 0, 6)),
        (f"!$omp target data map(a)\n{LOOPS}", ("OpenMP offloading", 0, 0, 1)),
    ],
)
def test_fortran_is_measured_by_its_kernels(scan, code, expected):
    assert sizes(scan({"a.F90": code + HOST})) == [("a.F90", *expected)]


def test_included_files_count_whatever_their_names(scan):
    files = {
        "src/a.f90": "include 'kernels.part'\ninclude 'host.part'\n",
        "src/kernels.part": 'attributes(global) subroutine k(a)\n#include "body.inc"\nend\n',
        "src/host.part": HOST,
        "include/body.inc": "a = 1\n" * 9,
    }
    assert sizes(scan(files)) == [
        ("include/body.inc", "CUDA Fortran", 0, 0, 9),
        ("src/kernels.part", "CUDA Fortran", 1, 0, 3),
    ]
