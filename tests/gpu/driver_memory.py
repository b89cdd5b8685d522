"""Allocates through the driver in one unusual way, which the first argument names."""

import ctypes
import struct
import sys
from ctypes import byref, c_size_t, c_uint64, c_void_p

MIB = 1 << 20
CHILD_NODE, ALLOCATION_NODE, FREE_NODE = 4, 10, 11
PINNED, MANAGED, ON_DEVICE, MOVED = 1, 2, 1, 1
cuda = ctypes.CDLL("libcuda.so.1")


def call(name, *arguments):
    assert (status := getattr(cuda, name)(*arguments)) == 0, (name, status)


def made(name, *arguments):
    handle = c_void_p()
    call(name, byref(handle), *arguments)
    return handle


def pool_properties(kind):
    return struct.pack("iiii72x", kind, 0, ON_DEVICE, 0)


def add_node(graph, kind, fields, after=None):
    """Through the call's first version. Returns the node, and its parameters as they came back."""
    parameters = ctypes.create_string_buffer(struct.pack("i12x", kind) + fields, 256)
    before = (byref(after), c_size_t(1)) if after else (None, c_size_t(0))
    return made("cuGraphAddNode", graph, *before, parameters), parameters


def graph_that_borrows(size):
    graph = made("cuGraphCreate", 0)
    fields = pool_properties(PINNED) + struct.pack("16xQ", size)
    node, parameters = add_node(graph, ALLOCATION_NODE, fields)
    add_node(graph, FREE_NODE, parameters[128:136], node)
    return graph


def launch(graph):
    call("cuGraphLaunch", made("cuGraphInstantiateWithFlags", graph, c_uint64(0)), None)


def graph_node():
    launch(graph_that_borrows(6 * MIB))


def moved_child():
    parent = made("cuGraphCreate", 0)
    add_node(parent, CHILD_NODE, struct.pack("Qi", graph_that_borrows(6 * MIB).value, MOVED))
    launch(parent)


def managed_pool():
    pool = made("cuMemPoolCreate", pool_properties(MANAGED))
    call("cuMemFreeAsync", made("cuMemAllocFromPoolAsync", c_size_t(6 * MIB), pool, None), None)


if __name__ == "__main__":
    call("cuInit", 0)
    call("cuCtxSetCurrent", made("cuDevicePrimaryCtxRetain", 0))
    globals()[sys.argv[1]]()
    call("cuCtxSynchronize")
