file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(stand-in-node ${sources})
target_link_libraries(stand-in-node support)

# These two start with every container, so they load no library that they do not need.
add_executable(stand-in-server programs/server.c programs/flags.c programs/certificates.c)
target_link_libraries(stand-in-server core)
target_link_options(stand-in-server PRIVATE -Wl,--as-needed)

add_executable(stand-in-runtime programs/runtime.c)
target_include_directories(stand-in-runtime PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(stand-in-runtime PRIVATE -fno-sanitize=all)
target_link_options(stand-in-runtime PRIVATE -fno-sanitize=all)

foreach(program stand-in-node stand-in-server stand-in-runtime)
    target_compile_options(${program} PRIVATE ${STRICT})
endforeach()

# All that tests/sandbox/run needs from a build.
add_custom_target(sandbox DEPENDS stand-in-node stand-in-server stand-in-runtime tidegate)
