srdlab_library(capture .
    HEADERS decapsulate.h input.h ip.h pass.h reader.h selection.h sightings.h source.h write.h
    USES lab-common PkgConfig::ARCHIVE PkgConfig::PCAP PkgConfig::ZLIB)
