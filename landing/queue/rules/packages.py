"""A check that fails for want of a package which the landing adds, and nothing installs."""

import re
from collections.abc import Sequence

from affected_tests.globs import matcher
from landing.model.jobs import Result

_is_manifest = matcher(
    [
        *("**/pyproject.toml", "**/setup.py", "**/setup.cfg", "**/*requirements*.txt"),
        *("**/Pipfile", "**/Pipfile.lock", "**/uv.lock", "**/poetry.lock", "**/pdm.lock"),
    ]
)
_MISSING = re.compile(r"""(?:No module named|stub for module named|Import) ['"](\w+)['"]""")


def never_installed(result: Result, changed: Sequence[str]) -> str | None:
    """Why it is no verdict, where all commits share one Python environment."""
    said = "\n".join([result.excerpt, *(failure.message for failure in result.failures)])
    own = {part for path in changed for part in path.removesuffix(".py").split("/")}
    module = next((name for name in _MISSING.findall(said) if name not in own), None)
    manifest = next(filter(_is_manifest, changed), None)
    if module is None or manifest is None:
        return None
    return (
        f"{module} is not installed. The landing changes {manifest}, but landing.toml has no "
        "[[setup]] step that installs each commit's packages. An operator must add one, "
        "such as `uv sync --frozen` with `.venv` as its output, or install the package."
    )
