find_package(Threads REQUIRED)

# What a client can reach, which is fuzzed without the sockets.
add_library(device-tenants STATIC abi.c keys.c memory.c objects.c rings.c traps.c)
target_include_directories(device-tenants PUBLIC include INTERFACE .)
target_link_libraries(device-tenants PUBLIC srd)

add_executable(srd-device card.c door.c main.c)
target_link_libraries(srd-device PRIVATE device-tenants)

# It takes libsrd's place, so of that it has only the part that needs no device.
add_library(srd-client abi.c client/link.c client/objects.c client/trap.c client/work.c
    ${PROJECT_SOURCE_DIR}/ref/src/config.c)
target_include_directories(srd-client PUBLIC include ${PROJECT_SOURCE_DIR}/ref/include PRIVATE .)
target_link_libraries(srd-client PUBLIC Threads::Threads)

add_executable(srd-stream examples/stream.c)
target_link_libraries(srd-stream PRIVATE srd-client)

add_subdirectory(verbs)

srdlab_library(cluster cluster
    HEADERS cluster.h launch.h rule.h stage.h
    USES lab-real-network lab-srd-codec srd-client)
srdlab_public_headers(lab-cluster verbs variables.h)
target_include_directories(lab-cluster
    PRIVATE $<TARGET_PROPERTY:lab-cluster,INTERFACE_INCLUDE_DIRECTORIES>)

if(SRD_TESTS)
    add_subdirectory(tests)
endif()
