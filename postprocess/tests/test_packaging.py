"""An editable install finds every file, but a wheel holds only those that are declared."""

import tomllib
from pathlib import Path

PROJECT = Path(__file__).parents[1]


def test_every_file_that_is_not_python_goes_into_the_wheel() -> None:
    settings = tomllib.loads((PROJECT / "pyproject.toml").read_text())
    package = PROJECT / "src/virvel_post"
    files = (path for path in package.rglob("[!.]*") if path.is_file())
    data = {str(path.relative_to(package)) for path in files if path.suffix not in {".py", ".pyc"}}
    assert data == set(settings["tool"]["setuptools"]["package-data"]["virvel_post"])
