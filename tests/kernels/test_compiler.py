import numba
import numpy as np
import pytest

from graphfit.kernels import compiler


@pytest.mark.parametrize("tested", [compiler._TESTED, (0, 1)])
def test_a_helper_is_compiled_once_unless_numba_is_untested(tested, monkeypatch):
    monkeypatch.setattr(compiler, "_TESTED", tested)

    def element(values, place):
        return values[place]

    helper = compiler.lean_jit(element, forceinline=True, no_cpython_wrapper=True)
    kernel = compiler.lean_jit(lambda values: helper(values, 0) - helper(values, 2))
    assert kernel(np.array([7.0, 1.0, 4.0])) == 3
    is_lean = numba.version_info.short == tested
    assert len(helper.signatures) == (1 if is_lean else 2)
