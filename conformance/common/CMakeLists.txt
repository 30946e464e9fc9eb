srdlab_library(common .
    HEADERS address.h atomic_file.h bytes.h compare.h ecn.h embedded.h error.h event_queue.h extensions.h
        json.h monotonic.h prng.h profile.h program.h process.h process_tree.h text.h timers.h units.h
    USES srdlab-plugin PkgConfig::GLIB PkgConfig::JANSSON)
