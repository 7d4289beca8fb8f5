#include <sys/stat.h>

#include "tests/support/fixture.h"
#include "webhook/server/cpus.h"

static int version_1(const char *quota)
{
    mkdir(scratch_path("one"), S_IRWXU);
    mkdir(scratch_path("one/cpu"), S_IRWXU);
    scratch_file("one/cpu/cpu.cfs_quota_us", "%s\n", quota);
    scratch_file("one/cpu/cpu.cfs_period_us", "100000\n");
    return cgroup_cpu_limit(scratch_path("one"));
}

static int version_2(const char *content)
{
    scratch_file("cpu.max", "%s\n", content);
    return cgroup_cpu_limit(scratch_path(""));
}

static void the_limit_is_rounded_up_in_both_versions(void **state)
{
    assert_int_equal(version_2("20000 100000"), 1);
    assert_int_equal(version_2("200000 100000"), 2);
    assert_int_equal(version_1("250000"), 3);
}

static void anything_else_is_no_limit(void **state)
{
    assert_int_equal(version_2("max 100000"), 0);
    assert_int_equal(version_2("5 0"), 0);
    assert_int_equal(version_1("-1"), 0);
    assert_int_equal(cgroup_cpu_limit(scratch_path("absent")), 0);
    assert_true(usable_cpus() >= 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(the_limit_is_rounded_up_in_both_versions),
        TEST(anything_else_is_no_limit),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
