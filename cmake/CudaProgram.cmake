# NVIDIA's PyPI nvcc lacks parts that CMake's CUDA language expects, so it is called directly.
find_program(WARPSIGHT_NVCC nvcc HINTS ${WARPSIGHT_CUDA_ROOTS} PATH_SUFFIXES bin REQUIRED)
cmake_path(GET WARPSIGHT_NVCC PARENT_PATH nvcc_directory)
set(WARPSIGHT_CUDA_LIB ${nvcc_directory}/../lib)

# FLAGS for a program, one or two folders below the build's root, that uses the public library.
# The path goes through a file, because nvcc hands its arguments to a shell.
file(CONFIGURE OUTPUT rpath.txt CONTENT "-rpath=$ORIGIN/../../lib:$ORIGIN/../lib\n")
set(WARPSIGHT_NVCC_LINK
    -L${PROJECT_BINARY_DIR}/lib -lwarpsight -Xlinker=@${PROJECT_BINARY_DIR}/rpath.txt)

# Builds NAME.cu, or SOURCE.cu, into a program in the current build folder. PTX for sm_75 runs on
# every GPU that CUDA 13 supports.
function(warpsight_cuda_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "SOURCE" "FLAGS;DEPENDS")
  if(NOT arg_SOURCE)
    set(arg_SOURCE ${name})
  endif()
  set(source ${CMAKE_CURRENT_SOURCE_DIR}/${arg_SOURCE}.cu)
  set(program ${CMAKE_CURRENT_BINARY_DIR}/${name})
  add_custom_command(OUTPUT ${program}
    COMMAND ${WARPSIGHT_NVCC} -std=c++20 -O1 -gencode=arch=compute_75,code=compute_75
            -I${PROJECT_SOURCE_DIR}/include -L${WARPSIGHT_CUDA_LIB} -MD -MF ${program}.d
            ${source} -o ${program} ${arg_FLAGS}
    DEPENDS ${source} ${arg_DEPENDS}
    DEPFILE ${program}.d
    COMMENT "Building CUDA program ${name}"
    VERBATIM)
  add_custom_target(cuda_${name} ALL DEPENDS ${program})
endfunction()
