# The Debian package, which holds what Install.cmake installs.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The srdlab project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "open specification, reference and test kit for the SRD transport")
set(CPACK_PACKAGE_DESCRIPTION "Its wire format is its own, and not that of AWS's hardware.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION net)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "ibverbs-providers, iproute2, libisal-dev, python3")
set(for_fuzzing "afl++, clang, cmake, libarchive-dev, libclang-rt-dev, libglib2.0-dev, libjansson-dev, \
libpcap-dev, ninja-build, pkg-config, zlib1g-dev")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS
    "busybox-static, gnuplot-nox, kmod, qemu-system-x86, user-mode-linux, wireshark, ${for_fuzzing}")
# CPack could write this, but would warn of each plugin that it has no soname.
file(CONFIGURE OUTPUT shlibs CONTENT "libsrd ${PROJECT_VERSION_MAJOR} srdlab (>= ${PROJECT_VERSION})\n")
# The trigger runs ldconfig. CPack adds scripts that run it too, unless their names are in this list.
# The two files do not exist, so it warns and leaves them out.
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${PROJECT_BINARY_DIR}/shlibs ${CMAKE_CURRENT_LIST_DIR}/debian/triggers
    ${CMAKE_CURRENT_LIST_DIR}/debian/postinst ${CMAKE_CURRENT_LIST_DIR}/debian/postrm)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/debian/Stage.cmake)
include(CPack)
