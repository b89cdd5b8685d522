#!/bin/sh
# Samples every GPU process of every Slurm job. Name this file as TaskProlog in slurm.conf, which
# puts each line that it prints into the task's environment.
prefix=${WARPSIGHT_PREFIX:-/usr/local}
folder=${WARPSIGHT_NODE:-/var/lib/warpsight}

# The loader would complain of a missing library in every process of the job.
[ -r "$prefix/lib/libwarpsight_hooks.so" ] || exit 0
echo "export WARPSIGHT_NODE=$folder"
case $LD_PRELOAD in
*libwarpsight_hooks.so*) ;;
*) echo "export LD_PRELOAD=${LD_PRELOAD:+$LD_PRELOAD:}$prefix/lib/libwarpsight_hooks.so" ;;
esac
echo "export NVTX_INJECTION64_PATH=${NVTX_INJECTION64_PATH:-$prefix/lib/libwarpsight_recorder.so}"
