pkg_check_modules(GLIB REQUIRED IMPORTED_TARGET glib-2.0>=2.68)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson>=2.11)
pkg_check_modules(PCAP REQUIRED IMPORTED_TARGET libpcap>=1.10)
pkg_check_modules(ARCHIVE REQUIRED IMPORTED_TARGET libarchive>=3.3.3)
pkg_check_modules(ZLIB REQUIRED IMPORTED_TARGET zlib)
# A newer GLib then warns of what the oldest lacks, and not of what it has since deprecated.
add_compile_definitions(_GNU_SOURCE
    GLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_68 GLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_68)
include(${PROJECT_SOURCE_DIR}/cmake/Libraries.cmake)

# The stacks that the adapters and the benchmarks can do without.
pkg_check_modules(enet QUIET IMPORTED_TARGET libenet)
pkg_check_modules(usrsctp QUIET IMPORTED_TARGET usrsctp)
pkg_check_modules(rxd QUIET IMPORTED_TARGET libfabric)

# The installed header, <srdlab/iut.h>.
add_library(srdlab-plugin INTERFACE)
target_include_directories(srdlab-plugin INTERFACE include)

# Each folder uses only those before it.
add_subdirectory(common)
add_subdirectory(capture)
add_subdirectory(network)
add_subdirectory(protocols)
add_subdirectory(iut)
add_subdirectory(runner)
add_subdirectory(report)
add_subdirectory(device)
add_subdirectory(bench)
add_subdirectory(cli)
add_subdirectory(suite)
add_subdirectory(adapters)
if(SRD_TESTS)
    add_subdirectory(tests)
endif()

# The build has the layout of an installation, in which srdlab's own libraries are in lib/srdlab/.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
file(CREATE_LINK . ${PROJECT_BINARY_DIR}/lib/srdlab SYMBOLIC)
