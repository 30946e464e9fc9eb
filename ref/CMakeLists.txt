if(SRD_TESTS OR SRD_SANITIZE OR SRD_FUZZ_ENGINE)
    set(for_testing ON)
endif()
option(SRD_ASSERTIONS "Check libsrd's invariants; on in builds for tests and fuzzing" ${for_testing})
if(SRD_ASSERTIONS)
    add_compile_definitions(SRD_ASSERTIONS)
endif()

# The core is plain C17: no feature macros, so nothing of the operating system is even declared.
file(GLOB core CONFIGURE_DEPENDS src/*/*.c)
file(GLOB driver CONFIGURE_DEPENDS udp/*.c)
set_source_files_properties(${driver} PROPERTIES COMPILE_DEFINITIONS _GNU_SOURCE)
add_library(srd-objects OBJECT ${core} ${driver})
# Congestion control uses floats, and a seed has to give the same packets with every compiler.
target_compile_options(srd-objects PRIVATE -ffp-contract=off -fno-math-errno)
target_include_directories(srd-objects PRIVATE include src ${ISAL_INCLUDE_DIRS})

set(objects $<TARGET_OBJECTS:srd-objects>)

# The modules are small, so a release build lets GCC inline across them. The result is one ordinary
# object file, which any compiler can link.
add_custom_target(srd-linked DEPENDS srd-objects)
if(CMAKE_C_COMPILER_ID STREQUAL GNU AND CMAKE_BUILD_TYPE MATCHES ^Rel AND NOT for_testing)
    set(optimisation -O3 -flto)
    if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64) # `rep stos` is slow for structs of a header's size.
        list(APPEND optimisation -mstringop-strategy=libcall)
    endif()
    target_compile_options(srd-objects PRIVATE ${optimisation})
    add_custom_command(OUTPUT srd.o DEPENDS srd-objects ${objects} COMMAND_EXPAND_LISTS
        COMMAND ${CMAKE_C_COMPILER} ${optimisation} -r -flto-partition=one -flinker-output=nolto-rel
            ${objects} -o srd.o)
    set(objects ${CMAKE_CURRENT_BINARY_DIR}/srd.o)
    target_sources(srd-linked PRIVATE ${objects})
endif()

add_library(srd STATIC ${objects})
add_library(srd-shared SHARED ${objects})
foreach(library srd srd-shared)
    add_dependencies(${library} srd-linked)
    target_include_directories(${library} PUBLIC
        $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
    target_link_libraries(${library} PRIVATE $<BUILD_INTERFACE:PkgConfig::ISAL> $<INSTALL_INTERFACE:isal>)
endforeach()
set_target_properties(srd PROPERTIES EXPORT_NAME static LINKER_LANGUAGE C)
set_target_properties(srd-shared PROPERTIES OUTPUT_NAME srd EXPORT_NAME srd LINKER_LANGUAGE C
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
    LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/srd.map)
target_link_options(srd-shared PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/srd.map)

foreach(example calls copy)
    add_executable(srd-${example} examples/${example}.c)
    target_link_libraries(srd-${example} PRIVATE srd)
endforeach()

add_subdirectory(tunnel)

add_library(srd-fixture STATIC EXCLUDE_FROM_ALL tests/fixture.c)
target_include_directories(srd-fixture PUBLIC src tests)
target_link_libraries(srd-fixture PUBLIC srd)

srd_unit_tests(ref tests srd-fixture PkgConfig::ISAL)
if(SRD_TESTS)
    target_sources(test-ref PRIVATE tests/pair.c)
    add_test(NAME ref-layers COMMAND_EXPAND_LISTS COMMAND python3
        ${CMAKE_CURRENT_SOURCE_DIR}/tests/test_layers.py ${CMAKE_NM} $<TARGET_OBJECTS:srd-objects>)
endif()
