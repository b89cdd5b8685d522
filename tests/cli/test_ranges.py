from harness import range_counts


def test_kernels_belong_to_the_range_of_their_launch(host):
    result = host.record("""
        push("before CUDA")
        with nvtx("step"):
            launch("slow", 50_000_000)
            with nvtx("inner"):
                launch("queued", 1000, times=2); mark("a mark")
        with nvtx("waiting"):
            synchronize()
    """)
    assert range_counts(result) == {
        "before CUDA": 3,
        "before CUDA/step": 3,
        "before CUDA/step/inner": 2,
        "before CUDA/waiting": 0,
    }
    assert result["ranges"][1]["total_kernel_time_ns"] == 50_002_000


def test_a_thread_without_ranges_inherits_the_main_threads(host):
    result = host.record("""
        def autograd():
            launch("inherits", times=3)
            push("own, never popped"); launch("own")
        with nvtx("backward"):
            launch("direct")
            for _ in range(2):
                thread = threading.Thread(target=autograd); thread.start(); thread.join()
        synchronize()
    """)
    assert range_counts(result) == {"backward": 7, "own, never popped": 2}
    assert [row["inherited_kernels"] for row in result["ranges"]] == [6, 0]


def test_a_graph_node_keeps_the_range_of_its_capture(host):
    result = host.record("""
        push("main"); begin_capture()
        with nvtx("layer"):
            launch("in_layer")
        launch("outside"); graph = end_capture()
        with nvtx("step"):
            launch_graph(graph, 0); launch_graph(graph, 0)
        synchronize()
    """)
    assert range_counts(result) == {
        "main": 4,
        "main/layer": 0,
        "main/step": 4,
        "main/step/layer": 2,
    }


def test_domains_registered_and_wide_strings_and_surplus_pops(host):
    result = host.record("""
        assert pop() < 0
        assert push_wide("wide 名") == 0
        assert push_registered("library", "registered") == 0
        launch("both")
        assert pop() == 0 and pop() < 0
        launch("library only")
        pop("library"); launch("neither"); synchronize()
    """)
    assert range_counts(result) == {"wide 名": 1, "wide 名/registered": 1, "registered": 1}
    assert {row["name"]: row["domain"] for row in result["ranges"]} == {
        "wide 名": None,
        "registered": "library",
    }


def test_payload_calls_pair_with_plain_ones_as_in_nccl(host):
    result = host.record("""
        push_registered("NCCL", "init"); launch("k"); assert pop_payload("NCCL") == 0
        request = start_range("request"); launch("k"); end_payload(request)
        push("step"); assert push_payload() == 1; launch("k"); pop(); launch("k"); pop()
        request = start_payload(); launch("k"); end_range(request)
        launch("outside"); synchronize()
    """)
    assert range_counts(result) == {
        "init": 1,
        "request": 1,
        "step": 2,
        "step/(unnamed)": 1,
        "(unnamed)": 1,
    }


def test_a_range_can_end_on_another_thread(host):
    result = host.record("""
        request = start_range("request"); launch("inside")
        thread = threading.Thread(target=end_range, args=[request]); thread.start(); thread.join()
        end_range(request); end_range(12345); launch("after"); synchronize()
    """)
    assert range_counts(result) == {"request": 1}


def test_pushes_that_are_never_popped_stop_nesting_at_the_limit(host):
    result = host.record('[push("leak") for _ in range(5000)]; launch("k"); synchronize()')
    assert len(result["ranges"]) == 256
    assert result["ranges"][-1]["kernel_executions"] == 1
