#include "reconcile/children/immutable.h"

#include "reconcile/steps/steps.h"

/* TLS has an operation of its own, which reports on it. */
void keep_immutable_settings(const Snapshot *s, Plan *plan)
{
    ImmutableSettings asked = immutable_settings_of(s->inventory.cluster),
                      original = plan->ledger.immutable = immutable_settings_of(s->cluster);

    for (ImmutableSetting setting = 0; setting < IMMUTABLE_SETTING_COUNT; setting++)
        if (setting != IMMUTABLE_TLS &&
            !text_equal(immutable_value(&original, setting), immutable_value(&asked, setting)))
            add_step(plan, STEP_BLOCKED, "FixedAtBirth",
                     "%s\"%s\" in a cluster that exists, so the old value is still used. Put it back",
                     immutable_complaint(setting, immutable_value(&original, setting)),
                     text_shorten(immutable_value(&asked, setting), 100));
}
