from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared():
    """The folder of other people's model files, which lies beside the checkout."""
    path = Path(__file__).resolve().parents[2] / "shared"
    if not path.is_dir():
        pytest.skip(f"needs the public model files in {path}, which are not part of the repository")
    return path
