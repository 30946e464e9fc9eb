srdlab_library(scores scores
    HEADERS scores.h
    USES lab-common)

# The programs that 'srdlab bench' runs.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/srdlab)

add_library(bench-sample STATIC sample.c)
target_link_libraries(bench-sample PUBLIC lab-common m)
srdlab_public_headers(bench-sample . node.h sample.h)

function(srd_benchmark name)
    cmake_parse_arguments(PARSE_ARGV 1 "" "" "" LINKS)
    add_executable(bench-${name} ${_UNPARSED_ARGUMENTS})
    target_link_libraries(bench-${name} PRIVATE bench-sample ${_LINKS})
    install(TARGETS bench-${name} DESTINATION libexec/srdlab)
endfunction()

srd_benchmark(sim sim/cluster.c sim/experiments.c node.c LINKS lab-model srd)
srd_benchmark(scale scale.c node.c LINKS srd)
srd_benchmark(loopback loopback.c pair.c)
srd_benchmark(netem netem.c pair.c LINKS lab-real-network)
srd_benchmark(harness harness.c LINKS lab-session)

if(TARGET PkgConfig::rxd)
    add_library(rxd-endpoint STATIC peers/rxd_endpoint.c)
    target_link_libraries(rxd-endpoint PUBLIC lab-common PkgConfig::rxd)
    srdlab_public_headers(rxd-endpoint peers rxd_endpoint.h)
endif()

add_library(bench-peer OBJECT peers/peer.c)
target_link_libraries(bench-peer PUBLIC bench-sample)
function(srd_peer name)
    if(NOT ARGN OR TARGET ${ARGN})
        add_executable(peer-${name} peers/${name}.c)
        target_link_libraries(peer-${name} PRIVATE bench-peer ${ARGN})
        install(TARGETS peer-${name} DESTINATION libexec/srdlab)
    endif()
endfunction()
srd_peer(srd srd)
srd_peer(udp)
srd_peer(tcp)
srd_peer(enet PkgConfig::enet)
srd_peer(usrsctp PkgConfig::usrsctp)
srd_peer(rxd rxd-endpoint)

add_executable(srd-netem-compare EXCLUDE_FROM_ALL model.c)
target_link_libraries(srd-netem-compare PRIVATE lab-real-network)
add_subdirectory(roce)
