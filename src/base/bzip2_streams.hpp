// For each file that can bring libbz2 into a link. See cmake/Compression.cmake.
#pragma once

#include <cstdio>

extern "C" {
[[gnu::used]] inline FILE* warpsight_bzip2_stdin = stdin;
[[gnu::used]] inline FILE* warpsight_bzip2_stdout = stdout;
[[gnu::used]] inline FILE* warpsight_bzip2_stderr = stderr;
}
