#!python
"""Becomes the command, which lies in the package. Importing the package would take a second."""

import os
import sys

for folder in sys.path:
    try:
        os.execv(f"{folder}/bellmix/bellmix", sys.argv)
    except (FileNotFoundError, NotADirectoryError):
        continue
sys.exit(f"bellmix: the package's command is not on the module path of {sys.executable}")
