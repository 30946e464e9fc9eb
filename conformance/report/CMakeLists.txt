srdlab_library(formats formats
    HEADERS comparison.h deviations.h merge.h report.h test_selection.h
    USES lab-results)
srdlab_library(audit audit
    HEADERS audit.h
    USES lab-srd-monitor lab-srd-scan lab-formats m)
