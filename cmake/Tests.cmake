if(SRD_TESTS)
    enable_testing()
    pkg_check_modules(CRITERION REQUIRED IMPORTED_TARGET criterion)
    pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson>=2.11)
endif()

# Criterion passes a test that leaks, unless the leak report aborts. GLib's own allocator would hide
# leaks altogether.
set(test_environment ASAN_OPTIONS=abort_on_error=1 G_SLICE=always-malloc G_DEBUG=fatal-criticals)

# A Criterion program of the folder's *_test.c files, linked with the remaining arguments.
function(srd_unit_tests name folder)
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/*_test.c)
    if(NOT SRD_TESTS OR NOT sources)
        return()
    endif()
    add_executable(test-${name} ${sources})
    target_compile_definitions(test-${name}
        PRIVATE _GNU_SOURCE SPEC_FOLDER="${PROJECT_SOURCE_DIR}/spec")
    target_link_libraries(test-${name} PRIVATE ${ARGN} PkgConfig::CRITERION PkgConfig::JANSSON)
    add_test(NAME ${name} COMMAND test-${name})
    set_tests_properties(${name} PROPERTIES ENVIRONMENT "${test_environment}" TIMEOUT 300)
endfunction()

if(SRD_SANITIZE AND SRD_TESTS)
    srd_unit_tests(a-leak-fails ${CMAKE_CURRENT_LIST_DIR})
    set_tests_properties(a-leak-fails PROPERTIES WILL_FAIL ON)
endif()
