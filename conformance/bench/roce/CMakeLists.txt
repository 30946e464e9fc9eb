set(scripts bench-roce build-siw roce-guest roce-network)
foreach(script IN LISTS scripts)
    configure_file(${script} ${PROJECT_BINARY_DIR}/libexec/srdlab/${script} COPYONLY)
endforeach()
list(REMOVE_ITEM scripts roce-network) # It is only sourced.
install(PROGRAMS ${scripts} DESTINATION libexec/srdlab)
install(FILES roce-network DESTINATION libexec/srdlab)

pkg_check_modules(RDMACM QUIET IMPORTED_TARGET librdmacm libibverbs)
if(NOT RDMACM_FOUND)
    message(STATUS "'srdlab bench roce' is off: it needs librdmacm-dev")
    return()
endif()
srd_benchmark(transfer guest_clock.c over_iwarp.c over_roce.c over_srd.c over_tcp.c transfer.c
    verbs_ends.c LINKS srd PkgConfig::RDMACM)
