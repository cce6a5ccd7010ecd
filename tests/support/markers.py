"""Markers that skip a test if a platform feature, program or data set is unavailable."""

import os
import shutil

import pytest

from tests.support.paths import SHARED_DIRECTORY

requires_samples = pytest.mark.skipif(
    not (SHARED_DIRECTORY / "samples").is_dir(), reason="the public samples are not available"
)
posix_only = pytest.mark.skipif(os.name != "posix", reason="uses POSIX signals, limits or modes")
requires_rclone = pytest.mark.skipif(not shutil.which("rclone"), reason="rclone is not installed")
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
requires_firefox = pytest.mark.skipif(not FIREFOX, reason="Firefox is not installed")


def require_program(program):
    return pytest.mark.skipif(os.name != "posix" or not shutil.which(program), reason=f"{program} is not installed")
