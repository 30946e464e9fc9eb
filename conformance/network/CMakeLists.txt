srdlab_library(model model
    HEADERS drop.h fabric.h link.h netem.h port.h switches.h topology.h topology_text.h
        trace.h
    USES lab-common m)
srdlab_library(import import
    HEADERS import.h probes.h
    USES lab-model ${CSV_LIBRARY})
srdlab_library(real-network real
    HEADERS cable.h guest.h loopback.h medium.h netns.h queues.h real_network.h tool.h
    USES lab-capture lab-model)

foreach(script qemu-guest qemu-init soft-roce unpack-kernel)
    configure_file(real/${script} ${PROJECT_BINARY_DIR}/libexec/srdlab/${script} COPYONLY)
    install(PROGRAMS real/${script} DESTINATION libexec/srdlab)
endforeach()
