pkg_check_modules(MPI REQUIRED IMPORTED_TARGET ompi-c)
add_executable(collectives programs/collectives.c)
target_link_libraries(collectives PRIVATE PkgConfig::MPI)

add_library(misbehaving MODULE misbehaving_plugin.c)
set_target_properties(misbehaving PROPERTIES PREFIX "")
target_link_libraries(misbehaving PRIVATE srdlab-plugin)
