# SPDX-License-Identifier: GPL-2.0-or-later
# Builds lib/srd.so, alone or as a part of srdlab.
cmake_minimum_required(VERSION 3.21)

if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
    project(srd-dissector VERSION 1.1.0 LANGUAGES C)
    option(SRD_TESTS "Build the tests" OFF)
    if(NOT CMAKE_BUILD_TYPE)
        set(CMAKE_BUILD_TYPE RelWithDebInfo)
    endif()
    set(CMAKE_C_STANDARD 17)
    set(CMAKE_C_STANDARD_REQUIRED ON)
    set(CMAKE_C_EXTENSIONS OFF)
    set(CMAKE_POSITION_INDEPENDENT_CODE ON)
    set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
    add_compile_options(-Wall -Wextra)
endif()

find_package(PkgConfig REQUIRED)
# The headers of an imported target are system headers, so their warnings are not ours.
pkg_check_modules(WIRESHARK REQUIRED IMPORTED_TARGET wireshark>=4.0)

# Wireshark loads all plugins into one process, so only its entry points are exported.
set(CMAKE_C_VISIBILITY_PRESET hidden)

# Everything but those entry points, for a program that registers the dissector itself.
add_library(srd-dissector STATIC
    efa-rdm-parse.c
    efa-rdm-tree.c
    efa-rdm-types.c
    packet-efa-rdm.c
    packet-roce.c
    packet-srd-tunnel.c
    packet-srd.c
    roce-analysis.c
    roce-connection.c
    roce-locate.c
    roce-parse.c
    roce-tree.c
    srd-analysis.c
    srd-context.c
    srd-flight.c
    srd-info.c
    srd-lease.c
    srd-loss.c
    srd-parse.c
    srd-payload.c
    srd-psn-set.c
    srd-recognise.c
    srd-rules.c
    srd-stats.c
    srd-tree-analysis.c
    srd-tree.c
    srd-tunnel-parse.c
    srd-tunnel-tree.c)
target_include_directories(srd-dissector PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
# Wireshark's headers use POSIX's ssize_t and sigjmp_buf.
target_compile_definitions(srd-dissector PUBLIC _DEFAULT_SOURCE)
target_link_libraries(srd-dissector PUBLIC PkgConfig::WIRESHARK)

add_library(srd-wireshark MODULE plugin.c)
target_compile_definitions(srd-wireshark PRIVATE SRD_PLUGIN_VERSION="${PROJECT_VERSION}")
target_link_libraries(srd-wireshark PRIVATE srd-dissector)
set_target_properties(srd-wireshark PROPERTIES PREFIX "" OUTPUT_NAME srd)

if(SRD_TESTS)
    add_library(srd-probe MODULE tests/probe.c)
    target_include_directories(srd-probe PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
    target_compile_definitions(srd-probe PRIVATE _DEFAULT_SOURCE)
    target_link_libraries(srd-probe PRIVATE PkgConfig::WIRESHARK)
    set_target_properties(srd-probe PROPERTIES PREFIX "")

    # It runs under srdlab exec, so a build of the plugin alone has no use for it.
    pkg_check_modules(FABRIC QUIET IMPORTED_TARGET libfabric>=1.17)
    if(FABRIC_FOUND AND TARGET srdlab)
        add_executable(efa-rdm-workload tests/workload.c)
        target_compile_definitions(efa-rdm-workload PRIVATE _DEFAULT_SOURCE)
        target_link_libraries(efa-rdm-workload PRIVATE PkgConfig::FABRIC)
    endif()
endif()
