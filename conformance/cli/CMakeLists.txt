file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(srdlab ${sources})
target_compile_definitions(srdlab PRIVATE SRDLAB_VERSION="${PROJECT_VERSION}")
target_link_libraries(srdlab PRIVATE lab-traces lab-session lab-audit lab-cluster lab-bench-results)

# It loads these into other programs.
add_dependencies(srdlab srdlab-preload srdlab-shim srdlab-vdso)
if(TARGET srdlab-uverbs)
    add_dependencies(srdlab srdlab-uverbs)
endif()
