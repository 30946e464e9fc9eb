pkg_check_modules(MPI REQUIRED IMPORTED_TARGET ompi-c)
add_executable(collectives programs/collectives.c)
target_link_libraries(collectives PRIVATE PkgConfig::MPI)

add_library(misbehaving MODULE misbehaving_plugin.c)
set_target_properties(misbehaving PROPERTIES PREFIX "")
target_link_libraries(misbehaving PRIVATE srdlab-plugin)

add_executable(supervise programs/supervise.c)
target_link_libraries(supervise PRIVATE lab-supervisor)
add_dependencies(supervise srdlab-shim srdlab-vdso)

# It leaves threads running as it exits, and one build of it is static, so it has no sanitizer.
foreach(name waits waits-static)
    add_executable(${name} programs/waits.c)
    target_compile_options(${name} PRIVATE -fno-sanitize=all)
    target_link_options(${name} PRIVATE -fno-sanitize=all -pthread)
endforeach()
target_link_options(waits-static PRIVATE -static)

# These meet Valgrind and other people's programs, so they have no sanitizer either.
add_executable(verbs-probe programs/verbs_probe.c)
add_library(direct-queues MODULE programs/direct_queues.c)
foreach(name verbs-probe direct-queues)
    target_compile_options(${name} PRIVATE -fno-sanitize=all)
    target_link_options(${name} PRIVATE -fno-sanitize=all)
endforeach()

# The tunnel on the network model. Its oracle watches these calls of the tunnel to libsrd.
srd_unit_tests(tunnel-simulation tunnel tunnel-fixture lab-model)
target_sources(test-tunnel-simulation PRIVATE
    tunnel/endpoint.c tunnel/receiver_rules.c tunnel/sender_rules.c tunnel/taps.c)
target_link_options(test-tunnel-simulation PRIVATE
    LINKER:--wrap=srd_ah_create,--wrap=srd_post_send,--wrap=srd_post_recv,--wrap=srd_cq_poll)

add_library(late-output MODULE programs/late_output.c)
target_link_libraries(late-output PRIVATE lab-common ${CMAKE_DL_LIBS})
