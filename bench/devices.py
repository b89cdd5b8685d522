"""`warpsight devices` beside `nvidia-smi --query-gpu` for the same fields. Needs a GPU."""

import statistics

from peers import WARPSIGHT, seconds

TABLE = (
    "index,name,driver_version,compute_cap,pci.bus_id,utilization.gpu,memory.used,memory.total,"
    "temperature.gpu,power.draw,enforced.power.limit"
)
QUERY = ["nvidia-smi", "--format=csv"]
PAIRS = {
    "table": ([str(WARPSIGHT), "devices"], [*QUERY, f"--query-gpu={TABLE}"]),
    # The JSON also has CPU affinity and BAR1, which nvidia-smi cannot be asked for here.
    "json": (
        [str(WARPSIGHT), "devices", "--format", "json"],
        [*QUERY, f"--query-gpu={TABLE},uuid,serial,memory.free,memory.reserved"],
    ),
}


def main() -> None:
    for name, pair in PAIRS.items():
        rounds = [[seconds(*command) for command in pair] for _ in range(25)]
        ours, theirs = (statistics.median(column) for column in zip(*rounds, strict=True))
        times = f"{ours * 1e3:.1f} ms, nvidia-smi {theirs * 1e3:.1f} ms"
        print(f"{name}: {times}, ratio {ours / theirs:.2f}")


if __name__ == "__main__":
    main()
