"""Python, tested with pytest."""

from affected_tests.languages.language import Language
from affected_tests.languages.python.discovery import CONFIG_FILES
from affected_tests.languages.python.parser import parse
from affected_tests.languages.python.resolver import Resolver

PYTHON = Language(
    name="python",
    suffixes=(".py",),
    runners=("pytest",),
    foundations=(
        *(f"**/{name}" for name in CONFIG_FILES),
        *("**/Pipfile", "**/Pipfile.lock", "**/uv.lock", "**/uv.toml", "conftest.py"),
        *("**/poetry.lock", "**/pdm.lock", "**/pixi.lock", "**/pixi.toml", "**/pylock*.toml"),
        *("**/*requirements*.txt", "**/*requirements*.in", "**/requirements/*.txt"),
        *("**/constraints*.txt", "environment.yml", "environment.yaml", "**/.python-version"),
        *(
            "**/setup.py",
            "**/*.pth",
            "**/alembic.ini",
            "**/alembic/**",
            "MANIFEST.in",
            ".coveragerc",
        ),
    ),
    checkers=(
        "mypy",
        "pyright",
        "ruff",
        "flake8",
        "pylint",
        "black",
        "lint-imports",
        "importlinter",
        "grimp",
        "pytestarch",
    ),
    parse=parse,
    resolver=Resolver,
)
