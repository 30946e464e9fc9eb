find_package(Threads REQUIRED)

add_executable(srd-device abi.c card.c door.c main.c memory.c objects.c rings.c)
target_link_libraries(srd-device PRIVATE srd-udp)

# It takes libsrd's place, so of that it has only the part that needs no device.
add_library(srd-client abi.c client/link.c client/objects.c client/work.c
    ${PROJECT_SOURCE_DIR}/ref/src/config.c)
target_include_directories(srd-client PUBLIC include ${PROJECT_SOURCE_DIR}/ref/include PRIVATE .)
target_link_libraries(srd-client PUBLIC Threads::Threads)

add_executable(srd-stream examples/stream.c)
target_link_libraries(srd-stream PRIVATE srd-client)

if(SRD_TESTS)
    add_subdirectory(tests)
endif()
