import os
import platform
import re

import pytest
from hypothesis import HealthCheck, settings

# Seeded, and with no deadline, since a first example may compile a kernel.
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=30,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def _spare_the_users_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GRAPHFIT_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


def _refuse_a_skip(report):
    """In CI every optional library is installed, so a skip would be a test that never runs."""
    if report.skipped and not hasattr(report, "wasxfail") and os.environ.get("GRAPHFIT_NO_SKIPS"):
        reason = report.longrepr[-1]
        # Only these two have no wheels on some machines.
        if platform.machine() == "x86_64" or not re.search("kahip|pymetis", reason):
            report.outcome, report.longrepr = "failed", f"GRAPHFIT_NO_SKIPS is set. {reason}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _refuse_a_skip((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _refuse_a_skip((yield))
