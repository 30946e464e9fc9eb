srdlab_library(scenario scenario
    HEADERS expression.h keys.h scenario.h
    USES lab-model lab-profiles lab-iut)
srdlab_library(results results
    HEADERS result.h schema.h
    USES lab-requirements)
srdlab_library(testbed testbed
    HEADERS backend.h clock.h datagram_log.h drops.h explain.h host.h journal.h message_log.h
        real_time.h recorder.h statistics.h status.h testbed.h
    USES lab-real-network lab-scenario lab-results)
srdlab_library(steps steps
    HEADERS actions.h checks.h host_faults.h inbox.h injection.h match.h peer_ops.h record.h script.h
        stream.h
    USES lab-testbed)
srdlab_library(srd-peers peers/srd
    HEADERS srd_peers.h
    USES lab-srd-peer lab-steps)
srdlab_library(roce-peers peers/roce
    HEADERS roce_peers.h
    USES lab-steps)
srdlab_library(play play
    HEADERS play.h
    USES lab-roce-peers lab-srd-peers)
srdlab_library(sweep-writer generators/writer
    HEADERS draft.h generator.h sweep.h
    USES lab-iut)
srdlab_library(srd-sweeps generators/srd
    HEADERS fragments.h srd_sweeps.h
    USES lab-srd-codec lab-sweep-writer)
srdlab_library(roce-sweeps generators/roce
    HEADERS roce_sweeps.h
    USES lab-sweep-writer)
srdlab_library(generators generators
    HEADERS sweeps.h
    USES lab-roce-sweeps lab-srd-sweeps)
srdlab_library(session session
    HEADERS adapter_check.h artifacts.h generated.h result_builder.h session.h suite.h worker_pool.h
    USES lab-generators lab-play lab-replay)
