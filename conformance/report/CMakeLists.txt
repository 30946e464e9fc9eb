srdlab_library(page page
    HEADERS markup.h page.h
    USES lab-common)
srdlab_embed(lab-page page_styles ${CMAKE_CURRENT_SOURCE_DIR}/page/page.css)
find_file(SRD_DYGRAPHS dygraph.min.js PATH_SUFFIXES share/javascript/dygraphs
    DOC "The plotting library dygraphs, version 2")
if(SRD_DYGRAPHS)
    file(GLOB scripts CONFIGURE_DEPENDS page/*.js)
    srdlab_embed(lab-page page_scripts ${SRD_DYGRAPHS} ${scripts})
else()
    message(STATUS "The plots are off: they need libjs-dygraphs, or -D SRD_DYGRAPHS=FILE")
    srdlab_embed(lab-page page_scripts)
endif()

srdlab_library(formats formats
    HEADERS comparison.h deviations.h merge.h report.h stored.h test_selection.h
    USES lab-model lab-page lab-results)
srdlab_library(audit-common audit/common
    HEADERS auditor.h diagnosis.h findings.h time_causes.h writing.h
    USES lab-capture lab-history lab-monitor m)
srdlab_library(audit-srd audit/srd
    HEADERS auditor.h
    USES lab-audit-common lab-srd-monitor lab-srd-scan m)
srdlab_library(audit-roce audit/roce
    HEADERS auditor.h
    USES lab-audit-common lab-roce-monitor)
srdlab_library(audit audit
    HEADERS audit.h
    USES lab-audit-roce lab-audit-srd lab-formats)
