"""The kernel tests again, with every index checked and as compiled for other processors."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from autoens.booster.native.lanes import cpu_has

AVX2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx,+avx2,+bmi,+bmi2,+fma,+popcnt,+sse4.2"}


@pytest.mark.parametrize(
    "environment",
    [
        pytest.param({"NUMBA_BOUNDSCHECK": "1"}, id="bounds checked"),
        pytest.param({"NUMBA_CPU_NAME": "generic"}, id="generic"),
        pytest.param(
            AVX2,
            id="avx2",
            marks=pytest.mark.skipif(
                not cpu_has("avx512bw"), reason="it is the usual build here, or cannot run"
            ),
        ),
    ],
)
def test_kernels_pass_when_built_another_way(environment):
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-qx",
        "-p",
        "no:cacheprovider",
        Path(__file__).with_name("test_kernels.py"),
    ]
    finished = subprocess.run(
        command, env=os.environ | environment, capture_output=True, text=True, check=False
    )
    assert finished.returncode == 0, finished.stdout[-4000:] + finished.stderr[-4000:]
