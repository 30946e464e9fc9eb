# How the libraries of conformance/ are declared, so that the build enforces their layering.
#
# A header lies beside its source. Files in the same folder include it by its name, "netem.h", and
# all others by its path below conformance/, "network/model/netem.h". No source folder is on the
# include path. Instead each library gets a folder in the build tree with links to its public
# headers, and only its users have that on their path. So a private header, or a header of a library
# that is not in USES, is not found.

set_property(GLOBAL PROPERTY GLOBAL_DEPENDS_NO_CYCLES ON)

# Lets the users of a target include those headers of that folder.
function(srdlab_public_headers target folder)
    get_filename_component(source ${folder} ABSOLUTE)
    file(RELATIVE_PATH path ${PROJECT_SOURCE_DIR}/conformance ${source})
    set(root ${PROJECT_BINARY_DIR}/conformance/public/${target})
    file(REMOVE_RECURSE ${root}/${path})
    file(MAKE_DIRECTORY ${root}/${path})
    foreach(header ${ARGN})
        if(NOT EXISTS ${source}/${header})
            message(FATAL_ERROR "${target} has no header ${path}/${header}")
        endif()
        file(CREATE_LINK ${source}/${header} ${root}/${path}/${header} SYMBOLIC)
    endforeach()
    target_include_directories(${target} INTERFACE ${root})
endfunction()

# srdlab_library(NAME FOLDER HEADERS header... USES target...)
#
# Makes lab-NAME of all the C files in the folder, and test-NAME of those in its tests/. A library
# can use only those that were declared before it.
function(srdlab_library name folder)
    cmake_parse_arguments(PARSE_ARGV 2 the "" "" "HEADERS;USES")
    foreach(used ${the_USES})
        if(used MATCHES "^lab-" AND NOT TARGET ${used})
            message(FATAL_ERROR "lab-${name} cannot use ${used}, which is not declared before it")
        endif()
    endforeach()
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.c)
    add_library(lab-${name} STATIC ${sources})
    target_link_libraries(lab-${name} PUBLIC ${the_USES})
    srdlab_public_headers(lab-${name} ${folder} ${the_HEADERS})
    srd_unit_tests(${name} ${folder}/tests lab-${name})
    if(TARGET test-${name})
        target_include_directories(test-${name} PRIVATE ${folder})
    endif()
endfunction()

# srdlab_embed(TARGET SYMBOL file...)
#
# Gives the target an array of struct embedded_file with that name.
function(srdlab_embed target symbol)
    set(script ${PROJECT_SOURCE_DIR}/cmake/EmbedFiles.cmake)
    add_custom_command(OUTPUT ${symbol}.c DEPENDS ${ARGN} ${script} VERBATIM
        COMMAND ${CMAKE_COMMAND} -D OUTPUT=${symbol}.c -D SYMBOL=${symbol} -D "FILES=${ARGN}" -P ${script})
    target_sources(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${symbol}.c)
endfunction()
