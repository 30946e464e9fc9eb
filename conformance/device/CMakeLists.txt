find_package(Threads REQUIRED)

# abi/ is what the device and its client share. Each compiles abi.c itself, because the client
# library is installed and has to be complete.
add_library(device-abi INTERFACE)
target_include_directories(device-abi INTERFACE include)
srdlab_public_headers(device-abi abi abi.h)

# server/ is the device's process. The part that handles a client's requests and rings is a library,
# so that it can be fuzzed without sockets.
add_library(device-requests STATIC
    abi/abi.c server/keys.c server/memory.c server/objects.c server/rings.c server/traps.c)
target_link_libraries(device-requests PUBLIC device-abi srd)
srdlab_public_headers(device-requests server client.h memory.h objects.h rings.h)

add_executable(srd-device server/control_socket.c server/device.c server/main.c)
target_link_libraries(srd-device PRIVATE device-requests)

# client/ is linked in place of libsrd, and borrows from it only the checks that need no device.
add_library(srd-client abi/abi.c client/connection.c client/objects.c client/trap.c client/work.c
    ${PROJECT_SOURCE_DIR}/ref/src/objects/config.c)
target_include_directories(srd-client PUBLIC include ${PROJECT_SOURCE_DIR}/ref/include)
target_link_libraries(srd-client PUBLIC Threads::Threads PRIVATE device-abi)

add_executable(srd-stream examples/stream.c)
target_link_libraries(srd-stream PRIVATE srd-client)

add_subdirectory(verbs)

# cluster/ starts the devices of 'srdlab exec' and 'srdlab devices', and joins them by a network.
srdlab_library(cluster cluster
    HEADERS cluster.h launch.h rule.h environment.h
    USES lab-real-network lab-srd-codec srd-client)
srdlab_public_headers(lab-cluster verbs variables.h)
target_include_directories(lab-cluster
    PRIVATE $<TARGET_PROPERTY:lab-cluster,INTERFACE_INCLUDE_DIRECTORIES>)

if(SRD_TESTS)
    add_subdirectory(tests)
endif()
