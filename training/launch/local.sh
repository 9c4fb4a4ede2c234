#!/usr/bin/env bash
# Any of sweep, compare and train as two hosts on this machine, to try the flags:
#
#   training/launch/local.sh sweep lighthouse --seeds 1M
#
# On real hosts, run one of the two commands on each, with host 0's name in place of 127.0.0.1.
set -euo pipefail
export JAX_PLATFORMS=cpu JAX_NUM_CPU_DEVICES=1
flags=(--coordinator "127.0.0.1:${PORT:-8476}" --hosts 2)

heistjax "$@" "${flags[@]}" --rank 1 &
heistjax "$@" "${flags[@]}" --rank 0
wait $!
