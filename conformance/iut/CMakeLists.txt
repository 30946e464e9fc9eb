srdlab_library(iut .
    HEADERS iut.h protocol.h serve.h socket_address.h transport.h
    USES lab-common ${CMAKE_DL_LIBS})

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
