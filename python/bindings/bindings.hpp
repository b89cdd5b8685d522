// The private module `warpsight._core`. The classes that users see wrap it, in python/warpsight/.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "model/source.hpp"
#include "resolve/own_code.hpp"

namespace warpsight::python {

namespace nb = nanobind;
using WithoutGil = nb::call_guard<nb::gil_scoped_release>;

/// Throws what a signal's handler raises, such as KeyboardInterrupt. It is cheap to call often,
/// from any thread.
void answer_signals();

void bind_devices(nb::module_& module);
void bind_traces(nb::module_& module);
/// A capsule with an ArrowArrayStream of one of the event tables.
nb::object arrow_stream(std::shared_ptr<const model::Source> source, resolve::OwnCode own,
                        std::size_t table);

}  // namespace warpsight::python
