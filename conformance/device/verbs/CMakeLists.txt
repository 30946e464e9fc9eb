pkg_check_modules(IBVERBS QUIET IMPORTED_TARGET libibverbs>=1.14 libefa)
if(NOT IBVERBS_FOUND)
    message(STATUS "'srdlab exec' is off: it needs libibverbs-dev")
    return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.c)
get_target_property(client_sources srd-client SOURCES)
list(TRANSFORM client_sources PREPEND ../ REGEX "^[^/]")

# It is loaded into shells and other people's programs, so it can have no sanitizer, and neither
# can its copy of the client.
add_library(srdlab-verbs SHARED ${sources} ${client_sources})
set_target_properties(srdlab-verbs PROPERTIES C_VISIBILITY_PRESET hidden)
target_include_directories(srdlab-verbs PRIVATE ${IBVERBS_INCLUDE_DIRS}
    $<TARGET_PROPERTY:srd-client,INCLUDE_DIRECTORIES>
    $<TARGET_PROPERTY:srdlab-preload,INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_options(srdlab-verbs PRIVATE -fno-sanitize=all)
target_link_options(srdlab-verbs PRIVATE -fno-sanitize=all LINKER:-z,defs)
target_link_libraries(srdlab-verbs PRIVATE ${CMAKE_DL_LIBS})

if(SRD_TESTS)
    add_subdirectory(tests)
endif()
