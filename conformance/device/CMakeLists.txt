find_package(Threads REQUIRED)

# abi/ is what the device and its client share. Each compiles abi.c itself, because the client
# library is installed and has to be complete.
add_library(device-abi INTERFACE)
target_include_directories(device-abi INTERFACE include)
srdlab_public_headers(device-abi abi abi.h uverbs.h)

# server/ is the device's side of its own client. srd-device runs one such device, and a cluster
# several.
add_library(device-server STATIC abi/abi.c server/control_socket.c server/device.c server/keys.c
    server/memory.c server/objects.c server/rings.c server/traps.c)
target_link_libraries(device-server PUBLIC device-abi srd)
srdlab_public_headers(device-server server
    client.h control_socket.h device.h memory.h objects.h rings.h traps.h)

add_executable(srd-device server/main.c server/standalone.c)
target_link_libraries(srd-device PRIVATE device-server)

# client/ is linked in place of libsrd, and borrows from it only the checks that need no device.
add_library(srd-client abi/abi.c client/connection.c client/objects.c client/trap.c client/work.c
    ${PROJECT_SOURCE_DIR}/ref/src/objects/config.c)
target_include_directories(srd-client PUBLIC include ${PROJECT_SOURCE_DIR}/ref/include)
target_link_libraries(srd-client PUBLIC Threads::Threads PRIVATE device-abi)

add_executable(srd-stream examples/stream.c)
target_link_libraries(srd-stream PRIVATE srd-client)

# efa/ is the same device as an EFA card, and uverbs/ leads libibverbs to it.
srdlab_library(efa efa
    HEADERS card.h context.h formats.h node.h objects.h process.h
    USES lab-common device-server)
add_subdirectory(uverbs)

# cluster/ runs the devices of 'srdlab exec' and 'srdlab devices', and joins them by a network.
srdlab_library(cluster cluster
    HEADERS cluster.h environment.h remote.h rule.h
    USES lab-efa lab-real-network lab-srd-codec)

if(SRD_TESTS)
    add_subdirectory(tests)
endif()
