"""Usage: conda_install.py FOLDER SPEC... installs programs from conda-forge, without conda."""

import asyncio
import os
import sys

from rattler import VirtualPackage, install, solve


async def main(folder, *specs):
    records = await solve(["conda-forge"], specs, virtual_packages=VirtualPackage.detect())
    await install(records, folder, show_progress=False)


asyncio.run(main(*sys.argv[1:]))
# One of rattler's threads may still call into Python, and would crash while that shuts down.
os._exit(0)
