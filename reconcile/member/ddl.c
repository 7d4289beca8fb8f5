#include "reconcile/member/ddl.h"

#include "reconcile/safety/facts.h"
#include "reconcile/safety/pace.h"
#include "reconcile/steps/steps.h"
#include "tidb/servers.h"

void pause_ddl_for(ComponentPlan *tidb, const Member *member)
{
    if (!member->up || !upgrade_pauses_ddl(tidb, member, tidb->ledger->current.image))
        return;
    tidb->plan->ledger.ddl_paused = true;
    call_server(tidb, &pause_ddl_call, member->name, "PausingDDL", "pausing user DDL until every TiDB is upgraded");
}

/* DDL is not safe while TiDB runs two releases, so only a person can choose between it and the window. */
static void report_cut_upgrade(ComponentPlan *tidb)
{
    Obstacle closed = window_is_open_now(tidb, NULL);

    if (closed.text)
        blocked(
            tidb, "DDLPausedOutsideWindow",
            "user DDL stays paused, since TiDB is half upgraded and %s. To finish now, remove the annotation " ANNOTATION_WINDOW,
            closed.text);
}

void plan_ddl(ComponentPlan *tidb)
{
    Ledger *ledger = &tidb->plan->ledger;
    const Member *server = NULL;

    if (!ledger->ddl_paused || tidb->ledger->restart.pod)
        return;
    EACH_MEMBER (member, tidb) {
        if (member->pod && upgrade_pauses_ddl(tidb, member, tidb->ledger->current.image)) {
            report_cut_upgrade(tidb);
            return;
        }
        if (member->up && (!server || member->updated))
            server = member;
    }
    if (tidb->s->history.ddl_resumed ||
        (server && !tidb_pauses_ddl(pod_version(tidb, server)) && pod_version(tidb, server).known))
        ledger->ddl_paused = false;
    else if (server)
        call_server(tidb, &resume_ddl_call, server->name, "ResumingDDL", "resuming user DDL");
}
