add_library(device-confine STATIC confine.c)

add_library(device-fixture STATIC app.c fixture.c process.c)
target_include_directories(device-fixture PUBLIC ../client)
target_compile_definitions(device-fixture PRIVATE DEVICE_PROGRAM="$<TARGET_FILE:srd-device>")
target_link_libraries(device-fixture PUBLIC device-abi device-confine srd-client PkgConfig::CRITERION)
add_dependencies(device-fixture srd-device)
srd_unit_tests(device . device-fixture)

# For conformance/tests/test_device.py.
add_executable(contained contained.c)
target_link_libraries(contained PRIVATE device-confine)

add_executable(faulty-stream faulty_client.c ../examples/stream.c)
target_link_libraries(faulty-stream PRIVATE srd-client)
target_link_options(faulty-stream PRIVATE LINKER:--wrap=srd_cq_poll LINKER:--wrap=srd_post_send)
