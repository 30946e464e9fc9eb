# srdlab finds its parts from its own place, so bin, lib/srdlab, libexec/srdlab and share/srdlab are
# fixed, and an installation can be moved.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# Leaves in the list only the targets that this build has.
macro(srd_existing list)
    foreach(target ${${list}})
        if(NOT TARGET ${target})
            list(REMOVE_ITEM ${list} ${target})
        endif()
    endforeach()
endmacro()

set(programs srdlab srd-device srd-tunnel srd-calls srd-copy srd-stream srd-ref-iut srd-device-iut srd-verbs-iut
    srd-roce-iut srd-faulty-iut srd-enet-iut srd-usrsctp-iut srd-rxd-iut srd-srt-iut)
srd_existing(programs)
install(TARGETS ${programs} DESTINATION bin)
set(libraries srdlab-preload srdlab-shim srdlab-vdso srdlab-uverbs srd-ref srd-roce-endpoint)
srd_existing(libraries)
install(TARGETS ${libraries} DESTINATION lib/srdlab)
install(DIRECTORY captures DESTINATION share/srdlab PATTERN record* EXCLUDE PATTERN generate EXCLUDE)
install(DIRECTORY conformance/adapters/naive conformance/adapters/template conformance/adapters/verilog ref/examples/
    DESTINATION share/srdlab/examples USE_SOURCE_PERMISSIONS PATTERN __pycache__ EXCLUDE)
install(DIRECTORY conformance/adapters/stacks conformance/adapters/roce DESTINATION share/srdlab/examples
    FILES_MATCHING PATTERN *.deviations)

# What `srdlab init` copies. The build tree has links to the same files.
function(srd_starter language)
    set(folder share/srdlab/starters/${language})
    file(REMOVE_RECURSE ${PROJECT_BINARY_DIR}/${folder})
    file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
    foreach(name ${ARGN})
        set(source ${PROJECT_SOURCE_DIR}/conformance/adapters/runtimes/${language}/${name})
        file(CREATE_LINK ${source} ${PROJECT_BINARY_DIR}/${folder}/${name} SYMBOLIC)
        install(FILES ${source} DESTINATION ${folder})
    endforeach()
endfunction()
srd_starter(c main.c adapter.c adapter.h stack.c stack.h protocol.c protocol.h packet.c packet.h)
srd_starter(python adapter.py stack.py protocol.py)
srd_starter(go go.mod adapter.go stack.go protocol.go)
srd_starter(rust adapter.rs stack.rs protocol.rs)

# `srdlab fuzz` compiles its targets with the user's own AFL++, since a fuzzer fits only the release
# of AFL++ and of the sanitizers that built it. In the build tree, a link leads it to the checkout.
set(source share/srdlab/source)
install(FILES CMakeLists.txt CMakePresets.json DESTINATION ${source})
install(DIRECTORY captures cmake conformance dissector fuzz ref spec DESTINATION ${source}
    USE_SOURCE_PERMISSIONS PATTERN __pycache__ EXCLUDE PATTERN .* EXCLUDE PATTERN *_test.c EXCLUDE
    PATTERN test_*.py EXCLUDE REGEX "/conformance/(suite/faults|tests/frozen)$" EXCLUDE)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${source})
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/fuzz ${PROJECT_BINARY_DIR}/${source}/fuzz SYMBOLIC)

# The unit names the program by its path, which is known only when it is installed.
install(CODE "get_filename_component(prefix \${CMAKE_INSTALL_PREFIX} ABSOLUTE)
    configure_file(${PROJECT_SOURCE_DIR}/ref/tunnel/srd-tunnel@.service.in
        ${PROJECT_BINARY_DIR}/srd-tunnel@.service @ONLY)")
install(FILES ${PROJECT_BINARY_DIR}/srd-tunnel@.service DESTINATION lib/systemd/system)
install(FILES tools/completion.bash DESTINATION share/bash-completion/completions RENAME srdlab)
install(FILES README.md CHANGELOG.md LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES ref/README.md DESTINATION ${CMAKE_INSTALL_DOCDIR}/ref)
install(DIRECTORY docs spec DESTINATION ${CMAKE_INSTALL_DOCDIR})

if(TARGET srd-wireshark)
    # Under /usr, Wireshark looks in its own folder. The prefix is known only when it is installed.
    string(REGEX MATCH "^[0-9]+\\.[0-9]+" release ${WIRESHARK_VERSION})
    pkg_get_variable(system_plugins wireshark plugindir)
    if(system_plugins)
        file(RELATIVE_PATH system_plugins /usr ${system_plugins})
    else()
        set(system_plugins "\${plugins}")
    endif()
    install(CODE "set(plugins ${CMAKE_INSTALL_LIBDIR}/wireshark/plugins/${release})
        if(CMAKE_INSTALL_PREFIX STREQUAL /usr)
            set(plugins ${system_plugins})
        endif()")
    install(TARGETS srd-wireshark DESTINATION "\${plugins}/epan")
    install(DIRECTORY dissector/profile/ DESTINATION share/wireshark/profiles/SRD)
    install(FILES dissector/COPYING DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME COPYING.dissector)
endif()

# Libraries for users' programs
install(TARGETS srd srd-shared EXPORT srd INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS srd-client)
install(DIRECTORY ref/include/ conformance/include/ conformance/device/include/ TYPE INCLUDE)
install(EXPORT srd NAMESPACE srd:: FILE srd-config.cmake DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/srd)
write_basic_package_version_file(srd-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/srd-config-version.cmake
    DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/srd)
file(RELATIVE_PATH includes ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
function(srd_pkg_config name description private)
    configure_file(cmake/library.pc.in ${name}.pc @ONLY)
    install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()
srd_pkg_config(srd "The reference implementation of the open SRD specification" -lisal)
srd_pkg_config(srd-client "The client of srdlab's emulated device" -pthread)

find_program(HELP2MAN help2man)
if(HELP2MAN AND NOT SRD_SANITIZE AND NOT CMAKE_CROSSCOMPILING)
    add_custom_command(OUTPUT man1/srdlab.1 DEPENDS ${programs} tools/man-pages.sh VERBATIM
        COMMAND ${PROJECT_SOURCE_DIR}/tools/man-pages.sh $<TARGET_FILE_DIR:srdlab> man1 ${programs})
    add_custom_target(man-pages ALL DEPENDS man1/srdlab.1)
    install(DIRECTORY ${PROJECT_BINARY_DIR}/man1 TYPE MAN)
elseif(NOT HELP2MAN)
    message(STATUS "The man pages are off: they need help2man")
endif()
