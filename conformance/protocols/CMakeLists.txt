srdlab_library(requirements requirements
    HEADERS requirements.h
    USES lab-common)
file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/spec/*.md)
srdlab_embed(lab-requirements spec_pages ${pages})
file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/spec/roce/*.md)
srdlab_embed(lab-requirements roce_pages ${pages})

srdlab_library(history history
    HEADERS history.h time_stats.h timeline.h
    USES lab-common PkgConfig::ZLIB)

srdlab_library(monitor monitor
    HEADERS check.h digest.h monitor.h
    USES lab-requirements PkgConfig::ISAL)

srdlab_library(interface interface
    HEADERS fields.h own_keys.h packet_log.h protocol.h
    USES lab-capture lab-history lab-monitor)

srdlab_library(service service
    HEADERS service_monitor.h
    USES lab-monitor)

srdlab_library(srd-codec srd/codec
    HEADERS counter_names.h describe.h tunnel_message.h wire.h
    USES lab-interface PkgConfig::ISAL)
srdlab_library(srd-peer srd/peer
    HEADERS scripted_clock.h scripted_peer.h
    USES lab-srd-codec)
srdlab_library(srd-flows srd/flows
    HEADERS flow_tracker.h metrics.h psn_history.h psn_record.h runs.h stalls.h
    USES lab-history lab-srd-codec)
srdlab_library(srd-monitor srd/monitor
    HEADERS passive_checker.h srd_monitor.h tunnel_checker.h
    USES lab-monitor lab-srd-flows)
srdlab_library(srd-scan srd/scan
    HEADERS scan.h
    USES lab-capture lab-srd-flows)
srdlab_library(srd-replay srd/replay
    HEADERS flow.h outcomes.h replay.h
    USES lab-import lab-srd-scan)
srdlab_library(srd-protocol srd/protocol
    HEADERS srd_protocol.h
    USES lab-srd-monitor)

srdlab_library(roce-codec roce/codec
    HEADERS fields.h icrc.h packet.h
    USES lab-interface PkgConfig::ISAL)
srdlab_library(roce-flows roce/flows
    HEADERS connection.h outcomes.h rows.h scan.h tracker.h
    USES lab-history lab-import lab-monitor lab-roce-codec)
srdlab_library(roce-monitor roce/monitor
    HEADERS passive_checker.h roce_monitor.h
    USES lab-roce-flows)
srdlab_library(roce-protocol roce/protocol
    HEADERS roce_protocol.h
    USES lab-roce-monitor)
srdlab_library(roce-replay roce/replay
    HEADERS recording.h
    USES lab-roce-flows)

srdlab_library(replay replay
    HEADERS recording.h
    USES lab-roce-replay lab-srd-replay)
srdlab_library(profiles profiles
    HEADERS profiles.h
    USES lab-roce-protocol lab-service lab-srd-protocol)

srdlab_library(traces traces
    HEADERS convert.h
    USES lab-roce-flows lab-srd-replay)
