"""`hipest rules import` with a small fake HIPIFY. tests/verify/test_real_tools.py has the real one."""

import csv

import pytest

SCRIPT = r"""
my $experimental = grep { $_ eq "-experimental" } @ARGV;
my %names = ("cudaMalloc" => "hipMalloc", "cudaUnlisted" => "hipUnlisted");
$names{"cudaNovel"} = "hipNovel" if $experimental;
open(my $in, "<", $ARGV[-1]) or die;
my $text = do { local $/; <$in> };
$text =~ s/\b(\w+)\b/$names{$1} || $1/ge;
my ($old, $new) = ("cuda_runtime.h", "hip\/hip_runtime.h");
$text =~ s/<$old>/<$new>/g;
open(my $out, ">", $ARGV[-1]) or die;
print $out "#include \"hip/hip_runtime.h\"\n$text";
"""
TABLE = """
|**CUDA**|**A**|**D**|**C**|**R**|**HIP**|**A**|**D**|**C**|**R**|**E**|
|:--|:-:|:-:|:-:|:-:|:--|:-:|:-:|:-:|:-:|:-:|
|`cudaMalloc`| | | | |`hipMalloc`|1.5.0| | | | |
|`cudaNovel`|12.0| | | |`hipNovel`|7.10.0| | | |7.10.0|
|`cudaPassedOver`| | | | |`hipPassedOver`|7.2.0| | | | |
|`cudaAlone`|12.0| | | | | | | | | |
"""
LATER_TABLE = """
|**CUDA**|**A**|**D**|**C**|**R**|**HIP**|**A**|**D**|**C**|**R**|**U**|**E**|
|:--|:-:|:-:|:-:|:-:|:--|:-:|:-:|:-:|:-:|:-:|:-:|
|`cudaMalloc`| | | | |`hipMalloc`|1.5.0| | | |13.0| |
|`cudaNovel`|12.0| | | |`hipNovel`|7.10.0| | | | |7.10.0|
|`cudaPassedOver`| | | | |`hipPassedOver`|7.2.0| | | | | |
|`cudaAlone`|12.0| | | | | | | | | | |
"""


@pytest.fixture
def run_import(cli, write, tmp_path):
    def run_import(table=TABLE, script=SCRIPT):
        files = {"tables/CUDA_Runtime_API_supported_by_HIP.md": table, "hipify-perl": script}
        root = write({name: content for name, content in files.items() if content is not None})
        inputs = ["--tables", root / "tables", "--hipify-perl", root / "hipify-perl"]
        return cli("rules", "import", *inputs, "-o", tmp_path / "rules")

    return run_import


def rows(path):
    table = csv.DictReader(line for line in path.read_text().splitlines() if not line.startswith("#"))
    return {row["name"]: (row["hip"], row["twin"], row["since"], row["experimental"]) for row in table}


@pytest.mark.parametrize("table", [TABLE, LATER_TABLE], ids=["7.0", "with a U column"])
def test_the_tables_say_what_hip_has_and_the_script_what_is_converted(run_import, tmp_path, table):
    assert "Wrote 5 names and 1 headers" in run_import(table).stdout
    assert rows(tmp_path / "rules/hipify/names.csv") == {
        "cudaAlone": ("", "", "", ""),
        "cudaMalloc": ("hipMalloc", "", "1.5", ""),
        "cudaNovel": ("hipNovel", "", "7.10", "yes"),
        "cudaPassedOver": ("", "hipPassedOver", "7.2", ""),
        "cudaUnlisted": ("hipUnlisted", "", "", ""),
    }
    assert rows(tmp_path / "rules/hipify/headers.csv") == {
        "cuda_runtime.h": ("hip/hip_runtime.h", "", "", "")
    }
    assert 'release = "7.10"' in (tmp_path / "rules/hipify/origin.toml").read_text()


def test_imported_rules_can_be_laid_over_the_shipped_ones(run_import, cli, tmp_path):
    run_import()
    assert "hipUnlisted" in cli("explain", "cudaUnlisted", "--rules", tmp_path / "rules").stdout


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"table": None}, "no HIPIFY API tables"),
        ({"table": "# Prose, and no table\n"}, "no HIPIFY API tables"),
        ({"table": b"\0\1\2"}, "binary"),
        ({"script": None}, "cannot read"),
        ({"script": "1;"}, "not a hipify-perl"),
        ({"script": 'die "broken\\n";'}, "failed: broken"),
        ({"script": 'open(my $out, ">", $ARGV[-1]);'}, "one line for each line"),
    ],
)
def test_bad_inputs_give_one_line_and_write_nothing(run_import, tmp_path, inputs, message):
    done = run_import(**inputs)
    assert (done.exit_code, done.stderr.count("\n")) == (2, 1)
    assert message in done.stderr
    assert not (tmp_path / "rules").exists()
