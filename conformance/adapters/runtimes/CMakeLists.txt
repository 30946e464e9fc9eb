# One example transport, written for several runtimes. Each form is a command in `commands`.
set(commands ${PROJECT_BINARY_DIR}/libexec/srdlab/runtimes)

# Only a build with tests makes them unasked, so that an old compiler cannot break a user's build.
if(SRD_TESTS)
    add_custom_target(runtimes ALL)
else()
    add_custom_target(runtimes)
endif()

function(srd_c_runtime name main)
    add_executable(runtime-${name} EXCLUDE_FROM_ALL ${main} c/adapter.c c/stack.c c/protocol.c
        c/packet.c)
    target_include_directories(runtime-${name} PRIVATE c)
    set_target_properties(runtime-${name} PROPERTIES OUTPUT_NAME ${name}
        RUNTIME_OUTPUT_DIRECTORY ${commands})
    add_dependencies(runtimes runtime-${name})
endfunction()

srd_c_runtime(c-poll c/main.c)
srd_c_runtime(c-epoll c-epoll/main.c)

include(CheckLinkerFlag)
check_linker_flag(C -static HAS_STATIC_LIBC)
if(SRD_SANITIZE)
    message(STATUS "The runtime c-static is off: the sanitizers cannot be linked statically")
elseif(NOT HAS_STATIC_LIBC)
    message(STATUS "The runtime c-static is off: it needs a static C library")
else()
    srd_c_runtime(c-static c/main.c)
    target_link_options(runtime-c-static PRIVATE -static)
endif()

# Sets TOOL to the program, or says that the runtime is off. The distribution's program comes before
# one in PATH, which may be a version manager's slow wrapper.
macro(srd_find_tool tool program runtime package)
    find_program(${tool} ${program} HINTS /usr/bin)
    if(NOT ${tool})
        message(STATUS "The runtime ${runtime} is off: it needs ${package}")
    endif()
endmacro()

# Makes NAME a script that runs the rest of the arguments.
function(srd_script_runtime name)
    list(JOIN ARGN "' '" words)
    file(GENERATE OUTPUT ${commands}/${name} CONTENT "#!/bin/sh\nexec '${words}'\n"
        FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ
        WORLD_EXECUTE)
endfunction()

# Makes the file by running the rest of the arguments in the folder of sources.
function(srd_compiled_runtime name folder output)
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/*)
    add_custom_command(OUTPUT ${output} COMMAND ${ARGN} DEPENDS ${sources} VERBATIM
        WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/${folder})
    add_custom_target(runtime-${name} DEPENDS ${output})
    add_dependencies(runtimes runtime-${name})
endfunction()

if(SRD_SANITIZE OR CMAKE_CROSSCOMPILING)
    message(STATUS "The runtimes other than C are off in a sanitized or cross build")
    return()
endif()

srd_find_tool(RUNTIME_PYTHON python3 "python-*" python3)
if(RUNTIME_PYTHON)
    set(folder ${CMAKE_CURRENT_SOURCE_DIR}/python)
    srd_script_runtime(python-threads ${RUNTIME_PYTHON} ${folder}/adapter.py)
    srd_script_runtime(python-asyncio ${RUNTIME_PYTHON} ${folder}/asyncio_adapter.py)
endif()

srd_find_tool(RUNTIME_NODE node node nodejs)
if(RUNTIME_NODE)
    srd_script_runtime(node ${RUNTIME_NODE} ${CMAKE_CURRENT_SOURCE_DIR}/node/adapter.js)
endif()

srd_find_tool(RUNTIME_RUSTC rustc rust-threads rustc)
if(RUNTIME_RUSTC)
    srd_compiled_runtime(rust-threads rust ${commands}/rust-threads
        ${RUNTIME_RUSTC} --edition 2021 -O -o ${commands}/rust-threads adapter.rs)
endif()

srd_find_tool(RUNTIME_GO go go golang-go)
if(RUNTIME_GO)
    srd_compiled_runtime(go go ${commands}/go
        ${CMAKE_COMMAND} -E env GOCACHE=${CMAKE_CURRENT_BINARY_DIR}/go-cache
        GOPATH=${CMAKE_CURRENT_BINARY_DIR}/go-path GOPROXY=off GOTOOLCHAIN=local GOWORK=off
        ${RUNTIME_GO} build -buildvcs=false -o ${commands}/go)
endif()

srd_find_tool(RUNTIME_JAVAC javac java default-jdk-headless)
srd_find_tool(RUNTIME_JAVA java java default-jdk-headless)
if(RUNTIME_JAVAC AND RUNTIME_JAVA)
    set(classes ${CMAKE_CURRENT_BINARY_DIR}/classes)
    srd_compiled_runtime(java java ${classes}/Adapter.class
        ${RUNTIME_JAVAC} --release 17 -d ${classes}
        Adapter.java Packet.java Protocol.java Stack.java)
    srd_script_runtime(java ${RUNTIME_JAVA} -cp ${classes} Adapter)
endif()
