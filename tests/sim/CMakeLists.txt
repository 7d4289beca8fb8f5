# The world needs none of the reconciler, and has tests of its own.
add_library(sim_world STATIC admission.c apiserver.c converged.c edits.c faults.c invariants.c
            invariants_order.c invariants_restraint.c kubelet.c nodes.c outside.c sets.c storage.c store.c tally.c user.c world.c)
target_link_libraries(sim_world PUBLIC support)

add_executable(sim_world_test world_test.c)
target_link_libraries(sim_world_test sim_world)
add_dependencies(unit_tests sim_world_test)
add_test(NAME sim_world_test COMMAND sim_world_test)
set_tests_properties(sim_world_test PROPERTIES LABELS unit TIMEOUT 120)

add_executable(sim main.c operator.c restore_invariants.c restore_jobs.c restore_run.c restore_tasks.c run.c)
target_link_libraries(sim sim_world)
# Not beside the other tests, where this folder has the same name.
set_target_properties(sim PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR})
if(TIDEGATE_SANITIZE)
    add_test(NAME sim COMMAND sim --seeds 160 --first 2001)
    add_test(NAME sim_restores COMMAND sim --restores 20 --first 201)
else()
    add_test(NAME sim COMMAND sim --seeds 2000)
    add_test(NAME sim_restores COMMAND sim --restores 200)
    add_test(NAME sim_restores_full COMMAND sim --restores 1200 --first 201)
    set_tests_properties(sim_restores_full PROPERTIES LABELS full PROCESSORS 2 TIMEOUT 900)
endif()
set_tests_properties(sim sim_restores PROPERTIES LABELS sim PROCESSORS 2 TIMEOUT 900)
