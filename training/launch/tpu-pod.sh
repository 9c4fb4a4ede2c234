#!/usr/bin/env bash
# Any of sweep, compare and train on every worker of a TPU pod that has heistjax[tpu]:
#
#   training/launch/tpu-pod.sh my-pod us-central2-b sweep lighthouse --seeds 1B --out runs/big
set -euo pipefail
pod=${1:?give the name of the pod, its zone, and a heistjax command}
zone=${2:?give the zone of the pod, and a heistjax command}
shift 2

exec gcloud compute tpus tpu-vm ssh "$pod" --zone "$zone" --worker all \
  --command "python3 -m heistjax $(printf '%q ' "$@")"
