# The chart's limit for the container. ASan cannot run under one, so these tests have the label `full`.
math(EXPR memory_cap "256 * 1024 * 1024")
add_executable(limits_full_test limits_full_test.c trials.c inputs.c work.c calls.c replies.c waits.c)
target_link_libraries(limits_full_test support)
target_compile_definitions(limits_full_test PRIVATE MEMORY_CAP=${memory_cap} CPU_SECONDS=10)
add_dependencies(full_tests limits_full_test)
add_test(NAME limits_full_test COMMAND limits_full_test)
set_tests_properties(limits_full_test PROPERTIES LABELS full TIMEOUT 900)

# These try the limits of sockets, files and queues. Each runs once more, whole, under the same cap.
foreach(name http_test http_pool_test client_test watch_test webhook_connections_test webhook_lookup_test events_test
        keeper_test storage_calls_test kubeconfig_test metrics_test log_test rotation_test connections_test queue_test)
    add_dependencies(full_tests ${name})
    add_test(NAME ${name}_capped COMMAND prlimit --data=${memory_cap} --cpu=60 $<TARGET_FILE:${name}>)
    set_tests_properties(${name}_capped PROPERTIES LABELS full TIMEOUT 300)
endforeach()
