srdlab_library(requirements requirements
    HEADERS requirements.h
    USES lab-common)
file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/spec/*.md)
add_custom_command(OUTPUT pages.c DEPENDS ${pages} requirements/embed.cmake VERBATIM
    COMMAND ${CMAKE_COMMAND} -D OUTPUT=pages.c -D "PAGES=${pages}"
        -P ${CMAKE_CURRENT_SOURCE_DIR}/requirements/embed.cmake)
target_sources(lab-requirements PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/pages.c)
target_include_directories(lab-requirements PRIVATE requirements)

srdlab_library(monitor monitor
    HEADERS check.h digest.h monitor.h
    USES lab-requirements PkgConfig::ISAL)

srdlab_library(service service
    HEADERS service_monitor.h
    USES lab-monitor)

srdlab_library(srd-codec srd/codec
    HEADERS counter_names.h describe.h wire.h
    USES lab-common PkgConfig::ISAL)
srdlab_library(srd-peer srd/peer
    HEADERS scripted_peer.h
    USES lab-srd-codec)
srdlab_library(srd-flows srd/flows
    HEADERS flow_tracker.h metrics.h psn_record.h runs.h stalls.h timeline.h
    USES lab-srd-codec)
srdlab_library(srd-monitor srd/monitor
    HEADERS passive_checker.h srd_monitor.h
    USES lab-monitor lab-srd-flows)
srdlab_library(srd-scan srd/scan
    HEADERS scan.h selection.h
    USES lab-capture lab-srd-flows)
srdlab_library(srd-replay srd/replay
    HEADERS flow.h outcomes.h replay.h
    USES lab-import lab-srd-scan)

srdlab_library(traces traces
    HEADERS convert.h
    USES lab-srd-replay)
