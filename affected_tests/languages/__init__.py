"""The registry. A language is one module, one entry here, and a sample in the conformance tests."""

from affected_tests.languages.python import PYTHON
from affected_tests.languages.typescript import TYPESCRIPT

LANGUAGES = (PYTHON, TYPESCRIPT)
