add_library(ref-adapter OBJECT ref/buffers.c ref/environment.c ref/event_log.c ref/plugin.c
    ref/tables.c ref/verbs.c)
target_link_libraries(ref-adapter PUBLIC srd srdlab-plugin PkgConfig::GLIB PkgConfig::ISAL)
add_library(srd-ref MODULE)
set_target_properties(srd-ref PROPERTIES PREFIX "")
target_link_libraries(srd-ref PRIVATE ref-adapter)
add_executable(srd-ref-iut ref/main.c)
target_link_libraries(srd-ref-iut PRIVATE ref-adapter lab-iut)

if(TARGET faulty-plugins)
    add_executable(srd-faulty-iut faulty/main.c)
    target_link_libraries(srd-faulty-iut PRIVATE lab-iut)
    add_dependencies(srd-faulty-iut faulty-plugins)
endif()

# The emulated device's client has libsrd's interface, so the two adapters share most of their code.
add_library(ref-adapter-header INTERFACE)
srdlab_public_headers(ref-adapter-header ref adapter.h event_log.h)
add_executable(srd-device-iut device/adapter.c ref/buffers.c ref/tables.c ref/verbs.c)
target_link_libraries(srd-device-iut PRIVATE ref-adapter-header lab-iut lab-cluster
    PkgConfig::ISAL)

add_library(stack-adapter STATIC stacks/stack.c)
target_link_libraries(stack-adapter PUBLIC lab-iut)
function(srd_stack_adapter name package)
    if(NOT TARGET PkgConfig::${name})
        message(STATUS "srd-${name}-iut is off: it needs ${package}")
        return()
    endif()
    add_executable(srd-${name}-iut stacks/${name}.c)
    target_link_libraries(srd-${name}-iut PRIVATE stack-adapter PkgConfig::${name} ${ARGN})
endfunction()
srd_stack_adapter(enet libenet-dev)
srd_stack_adapter(usrsctp libusrsctp-dev)
srd_stack_adapter(rxd libfabric-dev rxd-endpoint)

if(TARGET srdlab-verbs)
    pkg_check_modules(EFA REQUIRED IMPORTED_TARGET libibverbs libefa)
    add_executable(srd-verbs-iut verbs/adapter.c)
    target_link_libraries(srd-verbs-iut PRIVATE lab-iut PkgConfig::EFA)
endif()

add_subdirectory(runtimes)
