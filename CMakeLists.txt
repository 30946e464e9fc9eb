cmake_minimum_required(VERSION 3.21)
project(srdlab VERSION 1.1.0 LANGUAGES C
    DESCRIPTION "An open specification, reference and test kit for the SRD transport")

option(SRD_WERROR "Treat compiler warnings as errors" OFF)
option(SRD_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(SRD_DISSECTOR "Build the Wireshark dissector, if its headers are there" ON)
option(SRD_FAULTY "Build the faulty implementations, if Python is there" ON)
option(SRD_FUZZ  "Build the fuzz targets and mutators" ON)
option(SRD_TESTS "Build the tests" OFF)

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()
set(CMAKE_C_STANDARD 17)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wformat=2 -Wvla
    -Wstrict-prototypes -Wmissing-prototypes -Wundef -fno-semantic-interposition)
if(CMAKE_C_COMPILER_ID MATCHES Clang) # Constants are enums, and are used with floats too.
    add_compile_options(-Wno-enum-float-conversion)
endif()
if(SRD_WERROR)
    add_compile_options(-Werror)
endif()
if(SRD_SANITIZE)
    add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all
        -fno-omit-frame-pointer)
    add_link_options(-fsanitize=address,undefined)
endif()

include(CheckSymbolExists)
set(CMAKE_REQUIRED_DEFINITIONS -D_GNU_SOURCE)
check_symbol_exists(closefrom unistd.h HAVE_CLOSEFROM)
if(NOT HAVE_CLOSEFROM)
    message(FATAL_ERROR "srdlab needs Linux, with version 2.34 or later of the GNU C library")
endif()

find_package(PkgConfig REQUIRED)
pkg_check_modules(ISAL REQUIRED IMPORTED_TARGET libisal)
pkg_check_modules(MNL QUIET IMPORTED_TARGET libmnl)

include(cmake/Tests.cmake)
add_subdirectory(ref)
add_subdirectory(conformance)

pkg_check_modules(WIRESHARK QUIET wireshark>=4.0)
if(NOT SRD_DISSECTOR)
    message(STATUS "The Wireshark dissector is off, because SRD_DISSECTOR is")
elseif(NOT WIRESHARK_FOUND)
    message(STATUS "The Wireshark dissector is off: it needs libwireshark-dev 4.0 or later")
else()
    add_subdirectory(dissector)
endif()

if(SRD_FUZZ)
    add_subdirectory(fuzz)
else()
    message(STATUS "The fuzz targets are off, because SRD_FUZZ is")
endif()

include(cmake/Install.cmake)
include(cmake/Package.cmake)
