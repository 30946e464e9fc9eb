# Like libsrd's core, the tunnel's is plain C17. It borrows libsrd's lists, tables and timers.
file(GLOB core CONFIGURE_DEPENDS core/*.c)
add_library(tunnel-core STATIC ${core})
target_include_directories(tunnel-core PUBLIC . ../src)
target_link_libraries(tunnel-core PUBLIC srd)

if(TARGET PkgConfig::MNL)
    file(GLOB program CONFIGURE_DEPENDS program/*.c)
    add_executable(srd-tunnel ${program})
    target_compile_definitions(srd-tunnel PRIVATE _GNU_SOURCE SRDLAB_VERSION="${PROJECT_VERSION}")
    target_include_directories(srd-tunnel PRIVATE ../udp)
    target_link_libraries(srd-tunnel PRIVATE tunnel-core PkgConfig::MNL)
else()
    message(STATUS "srd-tunnel is off: it needs libmnl-dev")
endif()

# What the unit tests share with the simulation and the fuzz targets.
add_library(tunnel-fixture STATIC EXCLUDE_FROM_ALL
    tests/heap.c tests/packets.c tests/reorder_model.c)
target_link_libraries(tunnel-fixture PUBLIC tunnel-core)

srd_unit_tests(tunnel tests tunnel-fixture)
