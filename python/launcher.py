#!python
"""Becomes the command, which lies in the package. Importing the package would take a second."""

import os
import sys
from contextlib import suppress

for folder in sys.path:
    with suppress(FileNotFoundError, NotADirectoryError):
        os.execv(f"{folder}/bellmix/bellmix", sys.argv)
sys.exit(f"bellmix: the package's command is not on the module path of {sys.executable}")
