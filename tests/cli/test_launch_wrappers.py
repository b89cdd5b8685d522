"""A kernel counts on the line that wrote it, and not on one that only passes it on."""

from compiling import compile_cpp
from harness import kernel_counts, record, report
from lined import tagged_lines


def kernels_by_tag(result, program):
    tags = {line: tag for tag, line in tagged_lines(program.with_suffix(".cpp")).items()}
    return {tags.get(row["line"]): row["kernel_executions"] for row in result["lines"]}


def test_wrappers_are_known_by_what_they_launch(host):
    source = """
        APART void launch(const char* name) { fake_launch(name, 1000, 0, 32); KEEP(); }
        APART void checked(const char* name) { launch(name); KEEP(); }
        APART void axpy() { fake_launch("axpy", 1000, 0, 32); KEEP(); }  // <shared>
        APART void sort() { checked("count"); checked("scatter"); KEEP(); }  // <sort>
        APART void advect() { checked("advect"); axpy(); sort(); KEEP(); }  // <advect>
        APART void diffuse() { checked("diffuse"); axpy(); sort(); KEEP(); }  // <diffuse>
        int main() {
          for (int step = 0; step < 3; ++step) {
            advect();
            diffuse();
          }
        }
    """
    program = compile_cpp(host, source)
    result = record(host.capture, program, env=host.env())
    assert kernels_by_tag(result, program) == {"shared": 6, "sort": 12, "advect": 3, "diffuse": 3}


def test_a_wrapper_that_is_used_once_is_known_by_its_lambda(host):
    source = """
        template <class Body> void for_each(Body) {
          fake_launch("_Z4eachIZ6advectPfEUljE_EvT_", 1000, 0, 32); KEEP();
        }
        APART void advect() { for_each([](int) {}); KEEP(); }  // <advect>
        int main() { advect(); KEEP(); }
    """
    program = compile_cpp(host, source)
    result = record(host.capture, program, env=host.env())
    assert kernels_by_tag(result, program) == {"advect": 1} == kernel_counts(result)


def test_template_libraries_and_skipped_files_pass_their_time_on(host):
    for path, name in ("Kokkos_Parallel.hpp", "portable"), ("helpers.hpp", "helped"):
        (host.folder / path).write_text(f"\n\n\n\n\n\nAPART void {name}() {{ LAUNCH(); }}\n")
    source = """
        #include "Kokkos_Parallel.hpp"
        #include "helpers.hpp"
        APART void first() { portable(); KEEP(); }  // <portable>
        int main() { first(); helped(); KEEP(); }  // <helped>
    """
    program = compile_cpp(host, source)
    result = record(host.capture, program, env=host.env())
    assert kernels_by_tag(result, program) == {"portable": 1, None: 1}
    skipped = report(host.capture, "--skip", "helpers.hpp")
    assert kernels_by_tag(skipped, program) == {"portable": 1, "helped": 1}


def test_no_two_kernels_share_a_short_name(host):
    names = ["_Z5scaleIfEvv", "_Z5scaleIdEvv", "_Z5scalei", "_Z4eachIZ6advectPfEUljE0_EvT_"]
    result = host.record("\n".join(f"launch('{name}')" for name in names))
    assert set(kernel_counts(result)) == {"scale<float>", "scale<double>", "scale<int>", "advect#2"}
