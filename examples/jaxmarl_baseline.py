"""Run one of JaxMARL's baselines, unedited, with every game known to `jaxmarl.make`.

Run `python examples/jaxmarl_baseline.py SCRIPT ENV_NAME=heist-tiny [OPTION=VALUE ...]`.
It needs the `jaxmarl` extra, and what the script imports: see docs/adapters.md.
"""

import runpy
import sys
from pathlib import Path

from heistjax.adapters.jaxmarl import register

if len(sys.argv) < 2 or not Path(sys.argv[1]).is_file():
    sys.exit("give a baseline's file first, such as JaxMARL/baselines/IPPO/ippo_ff_mpe.py")
register()
del sys.argv[0]
runpy.run_path(sys.argv[0], run_name="__main__")
