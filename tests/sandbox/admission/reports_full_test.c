/* Report 001, at the size at which it happened. */
#include "tests/sandbox/scenario/scenario.h"

static void report_001_with_33_stores(void)
{
    play_scale_in_during_upgrade(33);
}

int main(int argc, char **argv)
{
    (void)argc;
    return play_scenarios(argv, NULL, &SCENARIO(report_001_with_33_stores), 1);
}
