from hipest.verify.compiler import parse_errors

OUTPUT = """\
In file included from /p/a.cu:2:
In file included from /p/b.h:7:
/rocm/warp.h:90:5: error: static assertion failed: The mask must be a 64-bit integer
   90 |     puts("x.cu:1:1: error: quoted");
      |     ^~~~
/p/a.cu:12:9: note: in instantiation of function template specialization requested here
/p/a.cu:13:1: warning: unused variable
/p/a.cu:14:1: note: belongs to the warning
/rocm/warp.h:95:5: \x1b[1merror: \x1b[0msecond
/p/a.cu:20:10: fatal error: 'mpi.h' file not found
clang++: error: clang frontend command failed with exit code 70 (use -v to see invocation)
3 errors generated when compiling for gfx942.
"""


def test_errors_keep_their_notes_and_includes():
    first, second, third = parse_errors(OUTPUT)
    assert (first.place, first.notes) == (("/rocm/warp.h", 90), [("/p/a.cu", 12)])
    assert first.included_from == second.included_from == [("/p/b.h", 7), ("/p/a.cu", 2)]
    assert (second.message, second.fatal, second.missing_header) == ("second", False, None)
    assert (third.fatal, third.missing_header, third.included_from) == (True, "mpi.h", [])
