# The build has the layout of an installation. These are links, so that an edit needs no build.
set(share ${PROJECT_BINARY_DIR}/share/srdlab)
file(MAKE_DIRECTORY ${share})
foreach(folder scenarios service adapter traces)
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${folder} ${share}/${folder} SYMBOLIC)
    install(DIRECTORY ${folder} DESTINATION share/srdlab)
endforeach()
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/captures ${share}/captures SYMBOLIC)
