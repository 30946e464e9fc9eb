pkg_check_modules(GLIB REQUIRED IMPORTED_TARGET glib-2.0>=2.68)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson>=2.11)
pkg_check_modules(PCAP REQUIRED IMPORTED_TARGET libpcap)
add_compile_definitions(_GNU_SOURCE)

# One library for each folder, of all the C files in it. The list says who may use whom.
function(srdlab_library folder)
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.c)
    add_library(lab-${folder} STATIC ${sources})
    target_link_libraries(lab-${folder} PUBLIC ${ARGN})
    srd_unit_tests(${folder} ${folder}/tests lab-${folder})
endfunction()

srdlab_library(base PkgConfig::GLIB)
srdlab_library(requirements lab-base)
srdlab_library(wire lab-base PkgConfig::ISAL)
srdlab_library(monitor lab-requirements lab-wire)
srdlab_library(fabric lab-base m)
srdlab_library(capture lab-wire PkgConfig::PCAP)
srdlab_library(iut lab-base PkgConfig::JANSSON ${CMAKE_DL_LIBS})
srdlab_library(scenario lab-fabric lab-iut lab-requirements lab-wire)
srdlab_library(runner lab-capture lab-monitor lab-scenario)
srdlab_library(explore lab-runner)
srdlab_library(report lab-requirements PkgConfig::JANSSON)
target_include_directories(lab-base PUBLIC . include)

file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/spec/*.md)
add_custom_command(OUTPUT pages.c DEPENDS ${pages} requirements/embed.cmake VERBATIM
    COMMAND ${CMAKE_COMMAND} -D OUTPUT=pages.c -D "PAGES=${pages}"
        -P ${CMAKE_CURRENT_SOURCE_DIR}/requirements/embed.cmake)
target_sources(lab-requirements PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/pages.c)

file(GLOB sources CONFIGURE_DEPENDS cli/*.c)
add_executable(srdlab ${sources})
target_compile_definitions(srdlab PRIVATE SRDLAB_VERSION="${PROJECT_VERSION}")
target_link_libraries(srdlab PRIVATE lab-explore lab-report)

add_library(ref-adapter OBJECT adapters/ref/plugin.c adapters/ref/verbs.c)
target_include_directories(ref-adapter PUBLIC include)
target_link_libraries(ref-adapter PUBLIC srd PkgConfig::GLIB)
add_library(srd-ref MODULE)
set_target_properties(srd-ref PROPERTIES PREFIX "")
target_link_libraries(srd-ref PRIVATE ref-adapter)
add_executable(srd-ref-iut adapters/ref/main.c)
target_link_libraries(srd-ref-iut PRIVATE ref-adapter lab-iut)

# srdlab finds its suite in ../share/srdlab. Links, so that an edit needs no build.
set(share ${PROJECT_BINARY_DIR}/share/srdlab)
file(MAKE_DIRECTORY ${share})
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/suite/scenarios ${share}/scenarios SYMBOLIC)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/suite/traces ${share}/traces SYMBOLIC)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/captures ${share}/captures SYMBOLIC)

if(SRD_TESTS)
    add_library(unruly MODULE tests/unruly_plugin.c)
    set_target_properties(unruly PROPERTIES PREFIX "")
    target_include_directories(unruly PRIVATE include)
endif()
