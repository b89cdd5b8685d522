"""A profiler inside the program gets what it gets alone, however it reaches CUPTI."""

import shutil
import subprocess

import pytest
from harness import environment, gap_kinds, kernel_counts, reasons, report, warpsight
from peers import BUILD

NEW_CUPTI = BUILD / "tests" / "fakes" / "new_cupti" / "libcupti.so.13"
LIBRARY = BUILD / "tests" / "fakes" / "kineto" / "libkineto.so.1"
PROGRAM = f"""
import ctypes
kineto = ctypes.CDLL("{LIBRARY}")
kineto.kineto_trusts_own_clock.restype = ctypes.c_bool
for count in (700, 3):
    launch("outside", times=11); synchronize()  # One that is still queued would be profiled.
    kineto.kineto_start()
    launch("profiled", times=count); time.sleep(0.15); launch("profiled"); synchronize()
    print(kineto.kineto_stop())
launch("outside"); synchronize()
print(kineto.kineto_trusts_own_clock())
"""


def alone(host, source):
    env = environment(host.env(FAKE_KINETO_ALONE=1))
    return subprocess.check_output(host.program(source), env=env, text=True)


def same_as_alone(host, source, **options):
    expected = alone(host, source)
    result = host.record(source, **options)
    assert result["process"].stdout == expected
    return result


@pytest.mark.parametrize("flags, outside", [([], {"outside": 23}), (["--paused"], {})])
def test_it_gets_what_it_gets_alone_and_we_lose_nothing(host, flags, outside):
    assert alone(host, PROGRAM).split() == ["701", "4", "True"]
    result = host.record(PROGRAM, flags=flags)
    assert result["process"].stdout.split() == ["701", "4", "False"]
    assert kernel_counts(result) == {"profiled": 705, **outside}
    assert (
        result["devices"][0]["total_kernel_time_ns"] == sum(kernel_counts(result).values()) * 1000
    )
    assert result["completeness"]["complete"]
    assert "Warpsight held CUPTI" not in result["process"].stderr


def test_in_a_sampled_program_it_has_cupti_to_itself_and_sampling_goes_on(host):
    result = same_as_alone(host, PROGRAM, flags=["--sample"], FAKE_KINETO_ALONE=1)
    assert kernel_counts(result) == {"profiled": 705, "outside": 23}
    assert result["sampling"]["kernels"]["traced"] == 0 and result["completeness"]["complete"]


def test_one_that_starts_in_a_window_gets_what_it_gets_alone(host):
    source = "set_device(0); ready()\nwhile not cupti_is_attached(): time.sleep(0.01)\n"
    run = host.start(source + "time.sleep(0.3)" + PROGRAM, flags=["--sample"])
    warpsight("resume", host.capture)
    assert run.communicate(timeout=30)[0].split()[:2] == ["701", "4"]
    result = report(host.capture)
    assert kernel_counts(result) == {"profiled": 705, "outside": 23}
    assert result["completeness"]["complete"]


def test_work_while_its_collection_is_toggled_off_is_not_its(host):
    source = f"""
        import ctypes
        launch("outside")
        kineto = ctypes.CDLL("{LIBRARY}")
        kineto.kineto_start(); launch("on", times=2)
        kineto.kineto_toggle(False); launch("off", times=30)
        kineto.kineto_toggle(True); launch("on", times=3); synchronize()
        print(kineto.kineto_stop())
    """
    result = same_as_alone(host, source)
    assert result["process"].stdout == "5\n"
    assert kernel_counts(result)["off"] == 30


def profiled_twice(profiler):
    return f"""
        from fake_profiler import *
        launch("outside", times=7); synchronize()
        profiler = {profiler}
        for count in (900, 2):
            with profiler:
                launch("profiled", times=count); synchronize()
            launch("outside"); synchronize()
    """


BOTH_PROFILES = "kernels=900 callbacks=1800\nkernels=2 callbacks=4\n"


@pytest.mark.parametrize("flags", [[], ["--sample"]])
@pytest.mark.parametrize("has_own_copy", [False, True])
def test_one_that_uses_dlsym_and_callbacks_shares_too(host, has_own_copy, flags):
    library = "libcupti.so.13"
    if has_own_copy:
        library = shutil.copy(BUILD / "tests/fakes/cupti" / library, host.folder / "libcupti.so")
    result = same_as_alone(host, profiled_twice(f"Profiler('{library}')"), flags=flags)
    assert result["process"].stdout == BOTH_PROFILES
    assert kernel_counts(result) == {"profiled": 902, "outside": 9}
    assert result["completeness"]["complete"]


def test_one_that_needs_serial_kernels_gets_them_and_our_gap_is_declared(host):
    source = """
        from fake_profiler import *
        launch("before", 50_000_000, times=3)
        with Profiler(kind=SERIAL_KERNEL):
            launch("profiled", times=5); synchronize()
    """
    result = same_as_alone(host, source)
    assert kernel_counts(result) == {"before": 3}
    assert result["devices"][0]["total_kernel_time_ns"] == 150_000_000
    assert gap_kinds(result) == {"handed_over"} and "cuptiActivityEnable" in reasons(result)


@pytest.mark.parametrize(
    "several, counts", [(False, {"outside": 7}), (True, {"outside": 9, "profiled": 902})]
)
def test_a_v2_subscriber_is_handed_cupti_and_we_join_it_where_it_allows(host, several, counts):
    source = profiled_twice(f"Profiler('{NEW_CUPTI}', {several})")
    result = same_as_alone(host, source, WARPSIGHT_CUPTI=NEW_CUPTI)
    assert result["process"].stdout == BOTH_PROFILES
    assert kernel_counts(result) == counts
    assert gap_kinds(result) == {"handed_over"} and not result["completeness"]["complete"]


def test_cupti_is_handed_over_with_tracing_still_on(host):
    source = f"""
        from fake_profiler import *
        begin_capture(); launch("node"); graph = end_capture()
        launch_graph(graph, 0); synchronize()
        with Profiler("{NEW_CUPTI}", several=True) as own:
            assert own.cupti.fake_was_finalized_while_tracing()
            launch_graph(graph, 0); synchronize()
    """
    assert kernel_counts(host.record(source, WARPSIGHT_CUPTI=NEW_CUPTI)) == {"node": 2}


def test_we_join_a_subscriber_that_came_first_and_allows_others(host):
    source = f"""
        from fake_profiler import *
        with Profiler("{NEW_CUPTI}", several=True):
            launch("k", times=5); synchronize()
    """
    result = same_as_alone(host, source)
    assert kernel_counts(result) == {"k": 5} and result["completeness"]["complete"]


def test_a_second_one_is_turned_away_as_it_is_alone(host):
    source = """
        from fake_profiler import *
        launch("k")
        with Profiler():
            try:
                Profiler().__enter__()
            except RuntimeError as error:
                print(error)
    """
    assert "failed with 39" in same_as_alone(host, source)["process"].stdout
