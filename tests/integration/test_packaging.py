"""What is installed is what is in the tree."""

import tomllib

from helpers import ROOT


def test_every_package_is_in_the_wheel():
    """An editable install would not miss one."""
    setup = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["setuptools"]
    found = {
        ".".join([package, *path.parent.relative_to(ROOT / folder).parts])
        for package, folder in setup["package-dir"].items()
        for path in (ROOT / folder).rglob("*.py")
    }
    assert found == set(setup["packages"])
