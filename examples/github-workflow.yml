# Copy this to .github/workflows/starfree.yml, in a repository that has a starfree.toml.
name: starfree

on: [push, pull_request]

permissions:
  contents: read

env:
  # starfree is not on PyPI. Fill in its repository, and a tag or commit after the @.
  STARFREE_SOURCE: git+https://github.com/OWNER/REPOSITORY@COMMIT

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.12"
      - name: Install starfree
        run: python -m pip install "starfree @ $STARFREE_SOURCE"
      # If the manifest checks your own compiler's output, build that here.
      - name: Prove the checks
        run: starfree gate starfree.toml --junit starfree.xml
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: starfree-report
          path: starfree.xml
