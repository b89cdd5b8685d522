import json
import subprocess
import time
from xml.etree import ElementTree

import pytest
from harness import MIB, as_json, warpsight
from peers import BUILD


@pytest.fixture(scope="module")
def ours():
    print(warpsight("devices").stdout, warpsight("devices", "--details", "--topology").stdout)
    result = as_json("devices", 0)
    return {**result, **result["devices"][0]}


def test_agrees_with_nvidia_smi(ours):
    log = ElementTree.fromstring(subprocess.check_output(["nvidia-smi", "-q", "-x", "-i", "0"]))

    def text(path):
        found = log.findtext(f"gpu/{path}").strip()
        return None if found == "N/A" else found

    def number(path):
        return text(path) and float(text(path).split()[0].removesuffix("x"))

    for key in ("driver_version", "cuda_version"):
        assert ours[key] == log.findtext(key)
    names = {"name": "product_name", "architecture": "product_architecture"}
    for key in ("name", "architecture", "uuid", "serial"):
        assert ours[key] == text(names.get(key, key))
    pci = ours["pci_info"]
    assert pci["bus_id"] == text("pci/pci_bus_id")
    assert f"{pci['device_id']:04X}{pci['vendor_id']:04X}" == text("pci/pci_device_id")
    assert f"{pci['subsystem_id']:08X}" == text("pci/pci_sub_system_id")
    for key, path in {
        "memory_info": "fb_memory_usage",
        "bar1_memory_info": "bar1_memory_usage",
    }.items():
        for part, size in ours[key].items():
            assert size / MIB == pytest.approx(number(f"{path}/{part}"), abs=2)
    link = "pci/pci_gpu_link_info"
    for value, path in [
        (ours["pcie_link"]["generation"], f"{link}/pcie_gen/current_link_gen"),
        (ours["pcie_link"]["max_generation"], f"{link}/pcie_gen/max_link_gen"),
        (ours["pcie_link"]["width"], f"{link}/link_widths/current_link_width"),
        (ours["pcie_link"]["max_width"], f"{link}/link_widths/max_link_width"),
        (ours["clocks"]["memory_mhz"], "clocks/mem_clock"),
        (ours["clocks"]["max_sm_mhz"], "max_clocks/sm_clock"),
        (ours["clocks"]["max_memory_mhz"], "max_clocks/mem_clock"),
        (ours["power_limit_watts"], "gpu_power_readings/current_power_limit"),
        (ours["fan_percents"] and ours["fan_percents"][0], "fan_speed"),
    ]:
        assert value == number(path), path
    if ours["ecc"]:
        assert ours["ecc"]["enabled"] == (text("ecc_mode/current_ecc") == "Enabled")
        counts = {
            c.tag: int(c.text) for c in log.find("gpu/ecc_errors/volatile") if c.text.isdigit()
        }
        assert ours["ecc"]["corrected"] == sum(n for tag, n in counts.items() if "_corr" in tag)
        assert ours["ecc"]["uncorrected"] == sum(n for tag, n in counts.items() if "_uncorr" in tag)
    if rows := ours["remapped_rows"]:
        assert rows["correctable"] == number("remapped_rows/remapped_row_corr")
        assert rows["uncorrectable"] == number("remapped_rows/remapped_row_unc")
        assert rows["pending"] == (text("remapped_rows/remapped_row_pending") == "Yes")
    assert (ours["mig_instances"] is not None) == (text("mig_mode/current_mig") == "Enabled")
    assert ours["temperature_celsius"] == pytest.approx(number("temperature/gpu_temp"), abs=5)
    assert [process["pid"] for process in ours["processes"]] == [
        int(pid.text) for pid in log.iterfind("gpu/processes/process_info/pid")
    ]


def test_changing_readings_lie_between_those_of_nvidia_smi_under_load():
    torch = pytest.importorskip("torch")
    fields = "--query-gpu=utilization.gpu,clocks.sm,power.draw,clocks_event_reasons.sw_power_cap"

    def theirs():
        query = ["nvidia-smi", "-i", "0", fields, "--format=csv,noheader,nounits"]
        *numbers, capped = subprocess.check_output(query, text=True).strip().split(", ")
        return [*map(float, numbers), capped == "Active"]

    matrix = torch.randn(16384, 16384, device="cuda", dtype=torch.bfloat16)
    for _ in range(250):
        matrix @ matrix
    time.sleep(1.5)
    before, (gpu,), after = theirs(), as_json("devices", 0)["devices"], theirs()
    del matrix
    torch.cuda.synchronize()
    torch.cuda.empty_cache()
    print(before, after, gpu["activity"], gpu["clock_limits"], gpu["processes"])
    readings = [gpu["utilization"]["gpu"], gpu["clocks"]["sm_mhz"], gpu["power_watts"]]
    for reading, *bounds in zip(readings, before, after, strict=False):
        assert 0.85 * min(bounds) <= reading <= 1.15 * max(bounds)
    assert ("power_cap" in gpu["clock_limits"]) in (before[-1], after[-1])
    assert max(process["used_memory"] for process in gpu["processes"]) > 1024 * MIB
    assert gpu["activity"] is None or min(gpu["activity"]["sm"], gpu["activity"]["tensor"]) > 50


def test_agrees_with_cuda_core(ours):
    system = pytest.importorskip("cuda.core.system")
    theirs = system.Device(index=0)
    assert (ours["name"], ours["serial"]) == (theirs.name, theirs.serial)
    assert ours["uuid"].removeprefix("GPU-") == theirs.uuid.removeprefix("GPU-")
    assert tuple(ours["cuda_compute_capability"]) == theirs.cuda_compute_capability
    # Releases of cuda-core name these two differently.
    architecture = theirs.arch if hasattr(theirs, "arch") else theirs.architecture
    cpus = theirs.cpu_affinity if hasattr(theirs, "cpu_affinity") else theirs.get_cpu_affinity()
    assert ours["architecture"].lower() == architecture.name.lower()
    assert ours["cpu_affinity"] == cpus
    for key, value in ours["pci_info"].items():
        assert value == getattr(theirs.pci_info, key), key
    assert ours["memory_info"]["total"] == theirs.memory_info.total
    assert ours["memory_info"]["reserved"] == theirs.memory_info.reserved
    assert ours["bar1_memory_info"]["total"] == theirs.bar1_memory_info.total


def test_cuda_memory_info_follows_an_allocation():
    seen = json.loads(subprocess.check_output([BUILD / "tests" / "gpu" / "follow_memory"]))
    assert seen["refused"]
    assert seen["growth_mb"] == 1024
    assert seen["total"] == pytest.approx(seen["nvml_total"] - seen["reserved"], abs=2 * MIB)
