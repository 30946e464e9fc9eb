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
target_compile_options(srd-objects PRIVATE -ffp-contract=off)
target_include_directories(srd-objects PRIVATE include src ${ISAL_INCLUDE_DIRS})

add_library(srd STATIC $<TARGET_OBJECTS:srd-objects>)
add_library(srd-shared SHARED $<TARGET_OBJECTS:srd-objects>)
foreach(library srd srd-shared)
    target_include_directories(${library} PUBLIC
        $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
    target_link_libraries(${library} PRIVATE $<BUILD_INTERFACE:PkgConfig::ISAL> $<INSTALL_INTERFACE:isal>)
endforeach()
set_target_properties(srd PROPERTIES EXPORT_NAME static)
set_target_properties(srd-shared PROPERTIES OUTPUT_NAME srd EXPORT_NAME srd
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
    add_test(NAME ref-layers COMMAND_EXPAND_LISTS COMMAND python3
        ${CMAKE_CURRENT_SOURCE_DIR}/tests/test_layers.py ${CMAKE_NM} $<TARGET_OBJECTS:srd-objects>)
endif()
