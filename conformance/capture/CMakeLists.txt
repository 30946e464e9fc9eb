srdlab_library(capture .
    HEADERS decapsulate.h extract.h input.h ip.h reader.h source.h write.h
    USES lab-common PkgConfig::ARCHIVE PkgConfig::PCAP PkgConfig::ZLIB)
