import numba
import numpy as np
import pytest

from graphfit.kernels import compiler


@pytest.mark.parametrize("last_tested", [compiler._LAST_TESTED, (0, 1)])
def test_a_helper_is_compiled_once_unless_numba_is_untested(last_tested, monkeypatch):
    monkeypatch.setattr(compiler, "_LAST_TESTED", last_tested)

    def element(values, place):
        return values[place]

    helper = compiler.lean_jit(element, forceinline=True, no_cpython_wrapper=True)
    kernel = compiler.lean_jit(lambda values: helper(values, 0) - helper(values, 2))
    assert kernel(np.array([7.0, 1.0, 4.0])) == 3
    is_lean = numba.version_info.short <= last_tested
    assert len(helper.signatures) == (1 if is_lean else 2)
