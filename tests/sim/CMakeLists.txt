# The world needs none of the reconciler, and has tests of its own.
file(GLOB world_sources CONFIGURE_DEPENDS kube/*.c invariants/*.c)
add_library(sim_world STATIC ${world_sources} big_changes.c edits.c faults.c outside.c tally.c trials.c user.c world.c)
target_link_libraries(sim_world PUBLIC support)

add_executable(sim_world_test world_test.c)
target_link_libraries(sim_world_test sim_world)
add_dependencies(unit_tests sim_world_test)
add_test(NAME sim_world_test COMMAND sim_world_test)
set_tests_properties(sim_world_test PROPERTIES LABELS unit TIMEOUT 120)

file(GLOB task_sources CONFIGURE_DEPENDS restore/*.c backups/*.c)
add_executable(sim main.c operator.c run.c ${task_sources})
target_link_libraries(sim sim_world)
# Not beside the other tests, where this folder has the same name.
set_target_properties(sim PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR})
if(TIDEGATE_SANITIZE)
    add_test(NAME sim COMMAND sim --seeds 160 --first 2001)
    add_test(NAME sim_restores COMMAND sim --restores 20 --first 201)
    add_test(NAME sim_backups COMMAND sim --backups 10 --first 201)
else()
    add_test(NAME sim COMMAND sim --seeds 2000)
    add_test(NAME sim_restores COMMAND sim --restores 200)
    add_test(NAME sim_backups COMMAND sim --backups 200)
    add_test(NAME sim_backups_full COMMAND sim --backups 2000 --first 201)
    add_test(NAME sim_restores_full COMMAND sim --restores 1200 --first 201)
    set_tests_properties(sim_restores_full sim_backups_full PROPERTIES LABELS full PROCESSORS 2 TIMEOUT 900)
endif()
# Beyond the short run: stores that must register with a recovered PD, on an image that cannot be pulled.
add_test(NAME sim_stranded_stores COMMAND sim --seed 85899)
# A pause between two removals of PD members, so that the first still runs.
add_test(NAME sim_departed_pd COMMAND sim --seed 6868)
# PD falls silent for minutes during a move to a joined cluster.
add_test(NAME sim_silent_move COMMAND sim --seed 54345)
# A removed PD is due to be stopped while its template's image cannot be pulled.
add_test(NAME sim_departure_on_typo COMMAND sim --seed 14376)
set_tests_properties(sim sim_stranded_stores sim_departed_pd sim_silent_move sim_departure_on_typo
    sim_restores sim_backups
    PROPERTIES LABELS sim PROCESSORS 2 TIMEOUT 900)
