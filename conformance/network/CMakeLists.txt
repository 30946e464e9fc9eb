srdlab_library(model model
    HEADERS drop.h fabric.h link.h netem.h port.h switches.h topology.h topology_text.h
        trace.h
    USES lab-common m)
srdlab_library(import import
    HEADERS import.h probes.h
    USES lab-model)
find_library(CSV_LIBRARY csv) # libcsv has no file for pkg-config
find_path(CSV_HEADERS csv.h)
if(CSV_LIBRARY AND CSV_HEADERS)
    target_link_libraries(lab-import PRIVATE ${CSV_LIBRARY})
    target_include_directories(lab-import SYSTEM PRIVATE ${CSV_HEADERS})
    target_compile_definitions(lab-import PRIVATE HAVE_LIBCSV)
else()
    message(STATUS "Quoted cells in CSV files are off: they need libcsv-dev")
endif()
srdlab_library(real-network real
    HEADERS cable.h guest.h medium.h netns.h queues.h real_network.h tool.h
    USES lab-capture lab-model)

foreach(script qemu-guest qemu-init soft-roce unpack-kernel)
    configure_file(real/${script} ${PROJECT_BINARY_DIR}/libexec/srdlab/${script} COPYONLY)
    install(PROGRAMS real/${script} DESTINATION libexec/srdlab)
endforeach()
