# A SEND of one of these sizes brings its fault about; fixture.h names them.
set(faults "--fault=device=2 size=4999 kill device")
foreach(status RANGE 1 19)
    math(EXPR size "5000 + ${status}")
    list(APPEND faults "--fault=op=send size=${size} every=1 status ${status}")
endforeach()

file(GLOB tests CONFIGURE_DEPENDS *_test.c)
add_executable(test-verbs fixture.c ${tests})
target_link_libraries(test-verbs PRIVATE PkgConfig::CRITERION PkgConfig::IBVERBS)
add_dependencies(test-verbs srdlab)
add_test(NAME verbs COMMAND srdlab exec --devices 6 --require-traffic ${faults}
    -- $<TARGET_FILE:test-verbs>)
set_tests_properties(verbs PROPERTIES ENVIRONMENT "${test_environment}" TIMEOUT 300)
