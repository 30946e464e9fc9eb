# The programs that 'srdlab bench' runs.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/srdlab)

add_library(bench-sample STATIC sample.c)
target_link_libraries(bench-sample PUBLIC lab-base m)

function(srd_benchmark name)
    cmake_parse_arguments(PARSE_ARGV 1 "" "" "" LINKS)
    add_executable(bench-${name} ${_UNPARSED_ARGUMENTS})
    target_link_libraries(bench-${name} PRIVATE bench-sample ${_LINKS})
endfunction()

srd_benchmark(sim sim/cluster.c sim/experiments.c node.c LINKS lab-fabric srd)

add_executable(srd-netem-compare EXCLUDE_FROM_ALL model.c)
target_link_libraries(srd-netem-compare PRIVATE lab-wall)
