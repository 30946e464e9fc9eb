pkg_check_modules(IBVERBS QUIET IMPORTED_TARGET libibverbs>=1.14 libefa)
if(NOT IBVERBS_FOUND OR NOT CMAKE_SIZEOF_VOID_P EQUAL 8)
    message(STATUS "'srdlab exec' is off: it needs libibverbs-dev, and a 64-bit machine")
    return()
endif()

# It is loaded into shells and other people's programs, so it can have no sanitizer.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(srdlab-uverbs SHARED ${sources} ../abi/abi.c)
set_target_properties(srdlab-uverbs PROPERTIES C_VISIBILITY_PRESET hidden)
target_include_directories(srdlab-uverbs SYSTEM PRIVATE ${IBVERBS_INCLUDE_DIRS})
target_include_directories(srdlab-uverbs PRIVATE
    $<TARGET_PROPERTY:srd-client,INCLUDE_DIRECTORIES>
    $<TARGET_PROPERTY:srdlab-preload,INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_options(srdlab-uverbs PRIVATE -fno-sanitize=all -U_FORTIFY_SOURCE)
target_link_options(srdlab-uverbs PRIVATE -fno-sanitize=all LINKER:-z,defs)
target_link_libraries(srdlab-uverbs PRIVATE Threads::Threads ${CMAKE_DL_LIBS})

if(SRD_TESTS)
    add_subdirectory(tests)
endif()
