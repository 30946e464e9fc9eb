# What 'srdlab bench' itself uses to gather, print and plot the results.
srdlab_library(bench-results results
    HEADERS results.h
    USES lab-common)

find_package(Threads REQUIRED)

# What the benchmark programs share.
srdlab_library(bench-sample sample
    HEADERS sample.h
    USES lab-common m)
srdlab_library(bench-node node
    HEADERS node.h
    USES lab-bench-sample srd)
srdlab_library(bench-sim sim
    HEADERS simulation.h
    USES lab-bench-node lab-model)
srdlab_library(bench-sweep sweep
    HEADERS network.h simulate.h
    USES lab-bench-node)
srdlab_library(bench-pair pair
    HEADERS pair.h
    USES lab-bench-sample)

# The programs that 'srdlab bench' runs.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/srdlab)

function(srd_benchmark name)
    cmake_parse_arguments(PARSE_ARGV 1 "" "" "" LINKS)
    add_executable(bench-${name} ${_UNPARSED_ARGUMENTS})
    target_link_libraries(bench-${name} PRIVATE lab-bench-sample ${_LINKS})
    install(TARGETS bench-${name} DESTINATION libexec/srdlab)
endfunction()

srd_benchmark(sim programs/two_racks.c LINKS lab-bench-sim)
srd_benchmark(fat-tree programs/fat_tree.c LINKS lab-bench-sim)
srd_benchmark(sweep programs/sweep.c LINKS lab-bench-sweep)
srd_benchmark(scale programs/scale.c LINKS lab-bench-node)
srd_benchmark(loopback programs/loopback.c LINKS lab-bench-pair)
srd_benchmark(netem programs/netem.c LINKS lab-bench-pair lab-real-network)
srd_benchmark(tunnel tunnel/direct.c tunnel/hosts.c tunnel/main.c tunnel/on_netem.c
    LINKS lab-bench-pair lab-real-network)
srd_benchmark(stateless stateless/cache_model.c stateless/clients.c stateless/latency.c stateless/main.c
    LINKS lab-bench-node lab-srd-codec)
srd_benchmark(card programs/card.c)
srd_benchmark(harness programs/harness.c programs/runtimes.c LINKS lab-session)

if(TARGET PkgConfig::rxd)
    add_library(rxd-endpoint STATIC peers/rxd_endpoint.c)
    target_link_libraries(rxd-endpoint PUBLIC lab-common PkgConfig::rxd)
    srdlab_public_headers(rxd-endpoint peers rxd_endpoint.h)

    add_executable(fabric-ring peers/fabric_ring.c)
    target_link_libraries(fabric-ring PRIVATE lab-bench-sample PkgConfig::rxd Threads::Threads)
    install(TARGETS fabric-ring DESTINATION libexec/srdlab)
endif()

add_library(bench-peer OBJECT peers/peer.c peers/offload.c)
target_link_libraries(bench-peer PUBLIC lab-bench-sample)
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

add_executable(srd-netem-compare EXCLUDE_FROM_ALL programs/netem_compare.c)
target_link_libraries(srd-netem-compare PRIVATE lab-real-network)
add_subdirectory(roce)
