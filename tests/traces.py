"""Makes PyTorch profiler traces from a model of one host thread and one GPU. Times are in us."""

import json

PID = 4242
HOSTILE = ['"quoted" \\', "</script><img src=x onerror=alert(1)>", "\x1b[2J\x00\n", "=1+1", "名'--"]


class Trace:
    def __init__(self, gpu="Test GPU", rank=None, start=1000):
        self.events = []
        self.now = self.gpu_free = start
        self.correlation = 0
        self.header = {"deviceProperties": [{"id": 0, "name": gpu, "numSms": 100}]}
        if rank is not None:
            self.header["distributedInfo"] = {"rank": rank}

    def event(self, category, name, start, duration, pid=PID, tid=PID, **args):
        self.events.append(
            {"ph": "X", "cat": category, "name": name, "pid": pid, "tid": tid}
            | {"ts": start, "dur": duration, "args": args}
        )

    def call(self, api, duration=4, until=0, tid=PID):
        self.correlation += 1
        duration = max(duration, until - self.now)
        self.event("cuda_runtime", api, self.now, duration, tid=tid, correlation=self.correlation)
        self.now += duration

    def work(self, category, name, duration, stream=7, start=None, **args):
        start = max(self.now + 2, self.gpu_free) if start is None else start
        self.gpu_free = max(self.gpu_free, start + duration)
        ids = {"device": 0, "stream": stream, "correlation": self.correlation + 1}
        self.event(category, name, start, duration, 0, stream, **ids, **args)

    def launch(self, name="work", duration=1000, blocks=1000, tid=PID, **where):
        self.work("kernel", name, duration, grid=[blocks, 1, 1], block=[256, 1, 1], **where)
        self.call("cudaLaunchKernel", tid=tid)

    def replay(self, kernels, duration):
        for _ in range(kernels):
            self.work("kernel", "node", duration, grid=[1000, 1, 1])
        self.call("cudaGraphLaunch")

    def copy(self, size, api="cudaMemcpyAsync", host="Pinned", to_device=True, **where):
        way = f"HtoD ({host} -> Device)" if to_device else f"DtoH (Device -> {host})"
        self.work("gpu_memcpy", f"Memcpy {way}", 2 + size // 20_000, bytes=size, **where)
        self.call(api, until=self.gpu_free if host == "Pageable" or api == "cudaMemcpy" else 0)

    def memset(self, api):
        self.work("gpu_memset", "Memset (Device)", 500, bytes=1 << 20)
        self.call(api, until=0 if "Async" in api else self.gpu_free)

    def wait(self, api="cudaStreamSynchronize", more=2):
        self.call(api, until=max(self.gpu_free, self.now) + more)

    def annotate(self, name, start):
        """A range from `start` until now."""
        self.event("user_annotation", name, start, self.now - start)

    def document(self):
        return {**self.header, "traceEvents": self.events}

    def save(self, path):
        """In PyTorch's layout."""
        events = ",\n".join(f"  {json.dumps(event)}" for event in self.events)
        path.write_text(f'{json.dumps(self.header)[:-1]}, "traceEvents": [\n{events}\n]}}')
        return path


def training(steps=3, duration=1000, **options):
    trace = Trace(**options)
    for _ in range(steps):
        step = trace.now
        trace.copy(1 << 20)
        forward = trace.now
        trace.launch("forward", duration)
        trace.annotate("forward", forward)
        trace.launch("backward", 2 * duration, tid=PID + 1)
        trace.annotate("step", step)
        trace.wait()
    return trace


def with_names(names):
    trace = Trace()
    for name in names:
        start = trace.now
        trace.launch(name)
        trace.annotate(name, start)
    return trace
