import runpy
import shutil

from peers import ROOT


def test_the_layer_check_finds_an_include_against_the_arrows(tmp_path):
    violations = runpy.run_path(ROOT / "tools" / "check_layers.py")["violations"]
    for folder in ("src", "include"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    (tmp_path / "src/analysis/wrong.cpp").write_text('#include "driver/nvml.hpp"\n')
    (tmp_path / "include/warpsight/wrong.hpp").write_text("#include <nvml.h>\n")
    assert list(violations(tmp_path)) == [
        "src/analysis/wrong.cpp may not include driver/nvml.hpp",
        "include/warpsight/wrong.hpp is public and may not include nvml.h",
    ]
