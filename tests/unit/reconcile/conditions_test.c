/* The reason that the condition RolledOut gives while it is False. */
#include "reconcile/plan.h"
#include "reconcile/status.h"
#include "tests/support/reviews.h"

static const Condition *rolled_out_beside(Step step)
{
    static const Settings settings;
    const Inventory inventory = {.cluster = kind_decode(&cluster_kind, idle_cluster())};
    Plan plan = {0};

    PUSH(plan.steps, step);
    return condition_find(judge_conditions(snapshot_of(&inventory, &settings), &plan), CONDITION_ROLLED_OUT);
}

static void it_gives_the_reason_of_what_is_under_way(void **state)
{
    const Condition *shown = rolled_out_beside((Step){STEP_WAIT, "Restarting", "waiting for a TiKV Pod"});

    assert_string_equal(shown->status, "False");
    assert_string_equal(shown->reason, "Restarting");
}

static void the_end_of_one_component_does_not_read_as_done(void **state)
{
    const Condition *shown = rolled_out_beside((Step){STEP_NOTE, "RolledOut", "every PD Pod has the new template"});

    assert_string_equal(shown->status, "False");
    assert_string_equal(shown->reason, "Pending");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(it_gives_the_reason_of_what_is_under_way),
        TEST(the_end_of_one_component_does_not_read_as_done),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
