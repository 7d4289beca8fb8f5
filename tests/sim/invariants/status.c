/* What status must not keep from the user. */
#include "tests/sim/invariants/invariants.h"

void judge_conditions_shown(World *world, const char *conditions)
{
    /* Only the ledger knows of a pause. */
    if (world->ddl_paused_at && !recent(world, world->ddl_paused_at, EDIT_GRACE) && !world->ledger_lost &&
        !text_contains(conditions, "\"DDLPaused\"") && !text_contains(conditions, "NotManaged") &&
        world_truth(world).ddl_paused)
        world_fail(world, "ddl-pause-shown", "DDL is paused, and status says %s", conditions);
    if (!recent(world, world->wish.unpaused_at, EDIT_GRACE) && text_contains(conditions, "nothing is under way"))
        world_fail(world, "causes-shown", "the cluster is paused, and status says %s", conditions);
    if (text_contains(conditions, "health check\"") || text_contains(conditions, "health check;"))
        world_fail(world, "causes-shown", "a health check fails for no cause in %s", conditions);
}
