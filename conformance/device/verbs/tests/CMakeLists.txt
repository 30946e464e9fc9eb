# A SEND of one of these sizes brings its fault about; fixture.h names them.
set(faults "--fault=device=2 size=4999 kill device")
foreach(status RANGE 1 19)
    math(EXPR size "5000 + ${status}")
    list(APPEND faults "--fault=op=send size=${size} every=1 status ${status}")
endforeach()

file(GLOB tests CONFIGURE_DEPENDS *_test.c)
add_library(verbs-tests OBJECT fixture.c ${tests})
target_link_libraries(verbs-tests PUBLIC PkgConfig::CRITERION PkgConfig::IBVERBS)

function(verbs_tests name)
    add_executable(test-${name} ${ARGN})
    target_link_libraries(test-${name} PRIVATE verbs-tests)
    add_dependencies(test-${name} srdlab srd-device)
    add_test(NAME ${name} COMMAND srdlab exec --devices 3 --require-traffic ${faults}
        -- $<TARGET_FILE:test-${name}>)
    set_tests_properties(${name} PROPERTIES ENVIRONMENT "${test_environment}" TIMEOUT 300)
endfunction()

verbs_tests(verbs)

# The preloaded library has no sanitizer. A program's own copy comes before it.
if(SRD_SANITIZE)
    verbs_tests(verbs-sanitized ${sources})
    target_include_directories(test-verbs-sanitized
        PRIVATE $<TARGET_PROPERTY:srdlab-preload,INTERFACE_INCLUDE_DIRECTORIES>)
    target_link_libraries(test-verbs-sanitized PRIVATE srd-client ${CMAKE_DL_LIBS})
endif()
