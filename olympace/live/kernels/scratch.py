"""Removing a kernel's folder, whatever the model's code left in it."""

import subprocess
from pathlib import Path


def remove_folder(folder: Path) -> None:
    """`shutil.rmtree` fails on folders that are nested very deeply, or that we may no longer enter."""
    for command in (["rm", "-rf"], ["chmod", "-R", "u+rwx"], ["rm", "-rf"]):
        if folder.exists():
            subprocess.run([*command, folder], stderr=subprocess.DEVNULL, check=False)
