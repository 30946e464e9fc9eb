# One example transport, written for several runtimes. Each form is a command in `commands`.
set(commands ${PROJECT_BINARY_DIR}/libexec/srdlab/runtimes)
add_custom_target(runtimes ALL)

function(srd_c_runtime name main)
    add_executable(runtime-${name} ${main} c/adapter.c c/stack.c c/protocol.c c/packet.c)
    target_include_directories(runtime-${name} PRIVATE c)
    set_target_properties(runtime-${name} PROPERTIES OUTPUT_NAME ${name}
        RUNTIME_OUTPUT_DIRECTORY ${commands})
    add_dependencies(runtimes runtime-${name})
endfunction()

srd_c_runtime(c-poll c/main.c)
srd_c_runtime(c-epoll c-epoll/main.c)

include(CheckLinkerFlag)
check_linker_flag(C -static HAS_STATIC_LIBC)
if(SRD_SANITIZE)
    message(STATUS "The runtime c-static is off: the sanitizers cannot be linked statically")
elseif(NOT HAS_STATIC_LIBC)
    message(STATUS "The runtime c-static is off: it needs a static C library")
else()
    srd_c_runtime(c-static c/main.c)
    target_link_options(runtime-c-static PRIVATE -static)
endif()
