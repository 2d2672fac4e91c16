"""Adds one step to the build that pyproject.toml describes: computing the parsers' tables."""

from pathlib import Path
from runpy import run_path

from setuptools import setup
from setuptools.command.build_py import build_py


class BuildWithTables(build_py):
    def run(self) -> None:
        super().run()
        store_tables = run_path("verifier/languages/syntax/tables.py")["store_tables"]
        for grammar in Path("verifier" if self.editable_mode else self.build_lib).rglob("*.lark"):
            store_tables(grammar)


setup(cmdclass={"build_py": BuildWithTables})
