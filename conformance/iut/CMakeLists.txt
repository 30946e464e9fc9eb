srdlab_library(supervisor supervisor
    HEADERS supervisor.h
    USES lab-capture)
if(TARGET PkgConfig::MNL)
    target_link_libraries(lab-supervisor PRIVATE PkgConfig::MNL)
    target_compile_definitions(lab-supervisor PRIVATE HAVE_LIBMNL)
else()
    message(STATUS "The supervisor is off, so only dynamic programs with one thread get virtual time: it needs libmnl-dev")
endif()

add_library(srdlab-vdso MODULE supervisor/vdso/vdso.c)
set_target_properties(srdlab-vdso PROPERTIES
    PREFIX "" LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/supervisor/vdso/vdso.lds)
target_compile_options(srdlab-vdso PRIVATE -O2 -g0 -fno-sanitize=all -fno-stack-protector)
target_link_options(srdlab-vdso PRIVATE -nostdlib -fno-sanitize=all
    LINKER:-T,${CMAKE_CURRENT_SOURCE_DIR}/supervisor/vdso/vdso.lds LINKER:--hash-style=both
    LINKER:--build-id=none LINKER:--no-undefined LINKER:-soname,linux-vdso.so.1)

srdlab_library(iut .
    HEADERS iut.h protocol.h serve.h socket_address.h transport.h
    USES lab-supervisor ${CMAKE_DL_LIBS})

# It is loaded into shells and other people's programs, so it can have no sanitizer, and of common/
# it has only the headers.
file(GLOB sources CONFIGURE_DEPENDS preload/*.c)
add_library(srdlab-preload SHARED ${sources})
set_target_properties(srdlab-preload PROPERTIES C_VISIBILITY_PRESET hidden)
target_include_directories(srdlab-preload
    PRIVATE $<TARGET_PROPERTY:lab-common,INTERFACE_INCLUDE_DIRECTORIES>)
srdlab_public_headers(srdlab-preload preload take_over.h)
target_compile_options(srdlab-preload PRIVATE -fno-sanitize=all -U_FORTIFY_SOURCE)
target_link_options(srdlab-preload PRIVATE -fno-sanitize=all)
target_link_libraries(srdlab-preload PRIVATE ${CMAKE_DL_LIBS})

add_library(srdlab-shim SHARED supervisor/shim/shim.c)
set_target_properties(srdlab-shim PROPERTIES C_VISIBILITY_PRESET hidden)
srdlab_public_headers(srdlab-vdso supervisor/vdso shared_page.h)
target_include_directories(srdlab-shim PRIVATE
    $<TARGET_PROPERTY:srdlab-preload,INTERFACE_INCLUDE_DIRECTORIES>
    $<TARGET_PROPERTY:srdlab-vdso,INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_options(srdlab-shim PRIVATE -fno-sanitize=all -U_FORTIFY_SOURCE)
target_link_options(srdlab-shim PRIVATE -fno-sanitize=all)
target_link_libraries(srdlab-shim PRIVATE ${CMAKE_DL_LIBS})
