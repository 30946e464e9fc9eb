# The build has the layout of an installation. These are links, so that an edit needs no build.
set(share ${PROJECT_BINARY_DIR}/share/srdlab)
file(MAKE_DIRECTORY ${share})
foreach(folder scenarios service roce adapter traces)
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${folder} ${share}/${folder} SYMBOLIC)
    install(DIRECTORY ${folder} DESTINATION share/srdlab)
endforeach()
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/captures ${share}/captures SYMBOLIC)

# The altered references, as plugins for srd-faulty-iut. 
find_package(Python3 3.11 QUIET)
if(NOT SRD_FAULTY)
    message(STATUS "srd-faulty-iut is off, because SRD_FAULTY is")
elseif(NOT Python3_FOUND)
    message(STATUS "srd-faulty-iut is off: it needs Python 3.11 or later")
else()
    set(plugins ${PROJECT_BINARY_DIR}/lib/faulty)
    file(GLOB_RECURSE inputs CONFIGURE_DEPENDS faults/*.toml faults/*.py ../adapters/ref/*.[ch]
        ../include/*.h ${PROJECT_SOURCE_DIR}/ref/src/*.[ch] ${PROJECT_SOURCE_DIR}/ref/include/*.h)
    add_custom_command(OUTPUT ${plugins}/list.txt DEPENDS ${inputs} VERBATIM
        COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/faults/ship.py ${plugins}
            --scratch ${CMAKE_CURRENT_BINARY_DIR}/faulty --compiler ${CMAKE_C_COMPILER}
        COMMENT "Building the faulty implementations")
    add_custom_target(faulty-plugins DEPENDS ${plugins}/list.txt)
    install(DIRECTORY ${plugins} DESTINATION lib/srdlab)
endif()

# A second implementation, written from the specification alone. It is not installed.
file(GLOB independent_sources CONFIGURE_DEPENDS independent/*.c)
add_library(srd-independent MODULE ${independent_sources})
set_target_properties(srd-independent PROPERTIES PREFIX "" C_VISIBILITY_PRESET hidden)
target_link_libraries(srd-independent PRIVATE srdlab-plugin PkgConfig::GLIB PkgConfig::ISAL)

# A RoCE device for virtual time, in which mistakes are planted.
file(GLOB endpoint_sources CONFIGURE_DEPENDS roce_endpoint/*.c)
add_library(srd-roce-endpoint MODULE ${endpoint_sources})
set_target_properties(srd-roce-endpoint PROPERTIES PREFIX "" C_VISIBILITY_PRESET hidden)
target_link_libraries(srd-roce-endpoint PRIVATE srdlab-plugin PkgConfig::GLIB PkgConfig::ISAL)
