// Python itself, packages that any program may use, and names that programs commonly choose.
#pragma once

#include "model/frameworks/names.hpp"

namespace warpsight::model::frameworks {

inline constexpr auto python_frames = std::to_array<FrameName>({
    {Role::imports, "", "_find_and_load"},
    {Role::misses_bytecode, "importlib._bootstrap_external", "source_to_code"},
    {Role::begins_thread, "/threading.py", "_bootstrap"},
    {Role::begins_process, "multiprocessing/process.py", "_bootstrap"},
    {Role::awaits_task, "concurrent/futures/_base.py"},
    {Role::awaits_task, "/threading.py", "join"},
    {Role::awaits_input, "/queue.py", "get"},
    {Role::awaits_input, "/threading.py", "wait"},
    {Role::awaits_input, "/selectors.py", "select"},
    {Role::awaits_input, "/socket.py", "accept"},
    {Role::awaits_input, "/socket.py", "readinto"},
    {Role::awaits_input, "multiprocessing/queues.py", "get"},
    {Role::awaits_input, "multiprocessing/connection.py", "_recv"},
    {Role::awaits_input, "zmq/sugar/poll.py", "poll"},
    {Role::awaits_input, "zmq/sugar/socket.py", "recv*"},
    {Role::runs_forward_pass, "", "forward"},
    {Role::loads_data, "-packages/webdataset/"},
    {Role::loads_data, "-packages/streaming/"},
    {Role::loads_data, "ray/data/"},
    {Role::loads_data, "", "load_batch"},
    {Role::loads_data, "", "get_batch"},
    {Role::loads_data, "", "next_batch"},
    {Role::generates_tokens, "", "decode*token*"},
    {Role::generates_tokens, "", "generate*token*"},
    {Role::loads_weights, "", "load_weights"},
    {Role::loads_weights, "", "load_checkpoint"},
    {Role::loads_weights, "", "load_model"},
    {Role::saves_checkpoint, "", "save_checkpoint"},
    {Role::optimizer_closure, "", "*closure"},
    {Role::optimizer_closure, "", "*Closure"},
});

inline constexpr Names python{
    .packages = {"numpy", "typing_extensions.py", "warpsight"},
    .libraries = {"libpython3", "libffi"},
    .frames = python_frames,
};

}  // namespace warpsight::model::frameworks
