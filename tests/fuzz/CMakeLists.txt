add_library(fuzz_targets STATIC targets.c formats.c documents.c reports.c mutate.c)
target_link_libraries(fuzz_targets PUBLIC support)

add_executable(property_test property_test.c)
target_link_libraries(property_test fuzz_targets)
add_dependencies(unit_tests property_test)
add_test(NAME property_test COMMAND property_test)
set_tests_properties(property_test PROPERTIES LABELS unit TIMEOUT 300)

# It links only in the build that `./dev fuzz` configures.
add_executable(fuzzer EXCLUDE_FROM_ALL fuzzer.c)
target_link_libraries(fuzzer fuzz_targets)
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
