file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(stand-in-node ${sources})
target_link_libraries(stand-in-node support)

# These start with every container, so they load no library that they do not need.
add_executable(stand-in-server programs/server.c programs/flags.c programs/certificates.c)
target_link_libraries(stand-in-server core)
target_link_options(stand-in-server PRIVATE -Wl,--as-needed)

file(GLOB br_sources CONFIGURE_DEPENDS br/*.c)
add_executable(stand-in-br ${br_sources})
target_link_libraries(stand-in-br core)
target_link_options(stand-in-br PRIVATE -Wl,--as-needed)

add_executable(stand-in-runtime programs/runtime.c)
target_include_directories(stand-in-runtime PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(stand-in-runtime PRIVATE -fno-sanitize=all)
target_link_options(stand-in-runtime PRIVATE -fno-sanitize=all)

foreach(program stand-in-br stand-in-node stand-in-server stand-in-runtime)
    target_compile_options(${program} PRIVATE ${STRICT})
endforeach()

# All that tests/sandbox/run needs from a build.
add_custom_target(sandbox DEPENDS stand-in-br stand-in-node stand-in-server stand-in-runtime tidegate)
