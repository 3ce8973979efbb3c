"""What this job may use, which on a cluster or in a container is less than the host has."""

import os
from pathlib import Path

CGROUP = Path("/sys/fs/cgroup")


def available_cpus() -> int:
    has_affinity = hasattr(os, "sched_getaffinity")
    limits = [len(os.sched_getaffinity(0)) if has_affinity else os.cpu_count() or 1]
    if (slurm_cpus := os.environ.get("SLURM_CPUS_PER_TASK", "")).isdecimal():
        limits.append(int(slurm_cpus))
    if quota := _cgroup_limit("cpu.max"):
        limits.append(quota[0] // quota[1])
    return max(1, min(limits))


def available_memory_mb() -> int:
    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") // 2**20]
    if (slurm_mb := os.environ.get("SLURM_MEM_PER_NODE", "")).isdecimal() and int(slurm_mb):
        limits.append(int(slurm_mb))
    if limit := _cgroup_limit("memory.max"):
        limits.append(limit[0] // 2**20)
    return min(limits)


def _cgroup_limit(name: str) -> list[int]:
    words = (CGROUP / name).read_text().split() if (CGROUP / name).exists() else ["max"]
    return [] if "max" in words else [int(word) for word in words]
