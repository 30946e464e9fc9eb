srdlab_library(scenario scenario
    HEADERS expression.h keys.h scenario.h
    USES lab-model lab-requirements lab-srd-codec lab-iut)
srdlab_library(results results
    HEADERS result.h schema.h
    USES lab-requirements)
srdlab_library(testbed testbed
    HEADERS backend.h clock.h datagram_log.h drops.h explain.h host.h journal.h message_log.h
        real_time.h recorder.h statistics.h status.h testbed.h
    USES lab-real-network lab-service lab-srd-monitor lab-scenario lab-results)
srdlab_library(steps steps
    HEADERS play.h record.h script.h
    USES lab-srd-peer lab-testbed)
srdlab_library(generators generators
    HEADERS draft.h sweeps.h
    USES lab-iut lab-srd-codec)
srdlab_library(session session
    HEADERS adapter_check.h artifacts.h generated.h result_builder.h session.h suite.h worker_pool.h
    USES lab-generators lab-srd-replay lab-steps)
