# The core is plain C17: no feature macros, so nothing of the operating system is even declared.
add_library(srd
    src/ah.c src/baseline.c src/config.c src/congestion.c src/cq.c src/deliver.c src/device.c
    src/domain.c src/flight.c src/heap.c src/inbound.c src/outbound.c src/packet.c src/paths.c src/peer.c
    src/post.c src/psn_map.c src/qp.c src/reply.c src/rnr.c src/rtt.c src/table.c src/timer.c
    src/transmit.c src/ud.c src/verdict.c src/wr.c)
target_include_directories(srd PUBLIC include)
target_link_libraries(srd PRIVATE PkgConfig::ISAL)

add_library(srd-udp udp/inbox.c udp/outbox.c udp/process_env.c udp/sockaddr.c udp/udp.c)
target_compile_definitions(srd-udp PRIVATE _GNU_SOURCE)
target_link_libraries(srd-udp PUBLIC srd)

add_executable(srd-copy examples/copy.c)
target_compile_definitions(srd-copy PRIVATE _GNU_SOURCE)
target_link_libraries(srd-copy PRIVATE srd-udp)

add_library(srd-rig STATIC EXCLUDE_FROM_ALL tests/rig.c)
target_include_directories(srd-rig PUBLIC src tests)
target_link_libraries(srd-rig PUBLIC srd)

srd_unit_tests(ref tests srd-rig srd-udp PkgConfig::ISAL)
