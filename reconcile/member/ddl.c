#include "reconcile/member/ddl.h"

#include "reconcile/safety/facts.h"
#include "reconcile/steps/steps.h"
#include "tidb/servers.h"

static bool upgrade_pauses_ddl(const ComponentPlan *tidb, const Member *member)
{
    Version from = pod_version(tidb, member), to = version_parse(image_tag(tidb->ledger->current.image));

    return version_compare(to, from) > 0 && tidb_pauses_ddl(from) && tidb_pauses_ddl(to);
}

bool pause_ddl_for(ComponentPlan *tidb, const Member *member)
{
    if (!member->up || !upgrade_pauses_ddl(tidb, member))
        return false;
    tidb->plan->ledger.ddl_paused = true;
    call_server(tidb, &pause_ddl_call, member->name, "PausingDDL", "pausing user DDL until every TiDB is upgraded");
    return true;
}

void plan_ddl(ComponentPlan *tidb)
{
    Ledger *ledger = &tidb->plan->ledger;
    const Member *server = NULL;

    if (!ledger->ddl_paused || tidb->ledger->restart.pod)
        return;
    EACH_MEMBER (member, tidb) {
        if (member->pod && upgrade_pauses_ddl(tidb, member))
            return;
        if (member->up && (!server || member->updated))
            server = member;
    }
    if (tidb->s->history.ddl_resumed ||
        (server && !tidb_pauses_ddl(pod_version(tidb, server)) && pod_version(tidb, server).known))
        ledger->ddl_paused = false;
    else if (server)
        call_server(tidb, &resume_ddl_call, server->name, "ResumingDDL", "resuming user DDL");
}
