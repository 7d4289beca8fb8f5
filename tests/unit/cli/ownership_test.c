#include "cli/terminal/invocation.h"
#include "controller/upstream_lease.h"
#include "kube/selector.h"
#include "tests/support/fixture.h"

static Pairs pairs_of(const char *text)
{
    Texts terms = text_split(text, ' ');
    Pairs pairs = {0};

    EACH (term, terms) {
        Texts halves = text_split(*term, '=');

        PUSH(pairs, (Pair){halves.items[0], halves.count > 1 ? halves.items[1] : ""});
    }
    return pairs;
}

static void every_form_of_selector_is_understood(void **state)
{
    static const struct {
        const char *selector, *matching, *other;
    } cases[] = {
        {"a=b", "a=b c=d", "a=c"},
        {" x.io/a == b ", "x.io/a=b", "a=b"},
        {"a!=b", "", "a=b"},
        {"a=", "a=", ""},
        {"a in (b, c)", "a=c", "a=d"},
        {"a notin(b,c)", "", "a=c"},
        {"a", "a=", "b=a"},
        {"!a", "b=a", "a=b"},
        {"a>2", "a=10", "a=2"},
        {"a<2", "a=1", "a=x"},
        {"a in (b),!c,d=e", "a=b d=e", "a=b c=c d=e"},
        {"index", "index=1", "dex=1"},
    };
    Selector selector;
    Error err;

    for (size_t i = 0; i < COUNT(cases); i++)
        if (!selector_parse(cases[i].selector, &selector, &err) ||
            !selector_matches(&selector, pairs_of(cases[i].matching)) ||
            selector_matches(&selector, pairs_of(cases[i].other)))
            fail_msg("%s is misread", cases[i].selector);
    assert_true(selector_parse(" ", &selector, &err));
    assert_false(selector.present);
}

static void a_bad_selector_is_refused_with_its_cause(void **state)
{
    const Pair cases[] = {
        {"a=b,", "not a label's key"}, {"=b", "not a label's key"},    {"a/b/c", "not a label's key"},
        {"a=b c", "before \"c\""},     {"a in b", "in parentheses"},   {"a in (b", "closing parenthesis"},
        {"a=-b", "label's value"},     {"a>b", "whole number"},        {"!a=b", "before \"=b\""},
        {repeated("a", 64), "key"},    {repeated("a,", 3000), "4096"},
    };

    for (size_t i = 0; i < COUNT(cases); i++)
        assert_contains(check_selector(cases[i].key), cases[i].value);
}

static void a_cluster_is_held_by_selector_or_in_upstreams_absence(void **state)
{
    Meta labelled = {.labels = pairs_of("a=b")}, plain = {0};
    Ownership ownership = {.upstream = UPSTREAM_UNKNOWN};

    assert_int_equal(ownership_of(NULL, &plain), HELD);
    assert_int_equal(ownership_of(&ownership, &plain), UPSTREAM_NOT_RULED_OUT);
    ownership.upstream = UPSTREAM_LIVE;
    assert_int_equal(ownership_of(&ownership, &plain), LEFT_TO_UPSTREAM);
    assert_true(selector_parse("a=b", &ownership.selector, NULL));
    assert_int_equal(ownership_of(&ownership, &plain), NOT_SELECTED);
    labelled.annotations = pairs_of("tidegate.io/release=requested");
    assert_int_equal(ownership_of(&ownership, &labelled), HELD);
    labelled.annotations = pairs_of("tidegate.io/release=done");
    assert_int_equal(ownership_of(&ownership, &labelled), RELEASED);
    assert_int_equal(ownership_of(NULL, &labelled), RELEASED);
}

static void upstream_is_live_once_seen_renewing_and_gone_only_after_a_silence(void **state)
{
    static const struct {
        int second;
        const char *renewed; /* NULL: there is no Lease */
        UpstreamPresence presence;
        bool after_failures;
    } looks[] = {
        {0, NULL, UPSTREAM_ABSENT},  {1, "a", UPSTREAM_UNKNOWN},   {75, "a", UPSTREAM_UNKNOWN},
        {76, "a", UPSTREAM_ABSENT},  {80, "b", UPSTREAM_LIVE},     {154, "b", UPSTREAM_LIVE},
        {155, "b", UPSTREAM_ABSENT}, {156, "c", UPSTREAM_LIVE},    {500, "c", UPSTREAM_LIVE, true},
        {574, "c", UPSTREAM_LIVE},   {575, "c", UPSTREAM_ABSENT},  {900, "c", UPSTREAM_ABSENT, true},
        {901, "d", UPSTREAM_LIVE},   {902, NULL, UPSTREAM_ABSENT},
    };
    UpstreamLeases before = {0};

    for (size_t i = 0; i < COUNT(looks); i++) {
        const UpstreamLease *cause = NULL;
        UpstreamLeases leases = {0};

        EACH (lease, before)
            lease->missed = looks[i].after_failures;
        if (looks[i].renewed)
            PUSH(leases, (UpstreamLease){{.uid = "u"}, .renewed = looks[i].renewed, .seconds = 15});
        assert_int_equal(upstream_presence(&leases, before, looks[i].second * SECOND, MINUTE, &cause),
                         looks[i].presence);
        assert_int_equal(cause != NULL, looks[i].presence != UPSTREAM_ABSENT);
        before = leases;
    }
}

static void a_stale_lease_keeps_the_reconciler_waiting_but_not_the_webhook(void **state)
{
    static const struct {
        const char *renewed;
        bool gone;
    } cases[] = {
        {"2024-01-01T00:00:00.123456Z", true},
        {"2025-03-01T11:58:45Z", true},
        {"2025-03-01T11:58:46.000000Z", false},
        {"2025-03-01T13:00:00.000000Z", false},
        {"some day", false},
        {NULL, false},
    };
    Meta plain = {0}, released = {.annotations = pairs_of("tidegate.io/release=done")};
    Millis wall;

    assert_true(time_parse("2025-03-01T12:00:00Z", &wall));
    for (size_t i = 0; i < COUNT(cases); i++) {
        UpstreamLeases leases = {0};

        PUSH(leases, (UpstreamLease){.renewed = cases[0].renewed, .seconds = 15});
        PUSH(leases, (UpstreamLease){.renewed = cases[i].renewed, .seconds = 15});
        Ownership ownership = {.upstream = UPSTREAM_UNKNOWN,
                               .upstream_seems_gone = upstream_seems_gone(leases, wall, MINUTE)};

        assert_int_equal(ownership_of(&ownership, &plain), UPSTREAM_NOT_RULED_OUT);
        assert_int_equal(ownership_expected(&ownership, &plain), cases[i].gone);
        assert_false(ownership_expected(&ownership, &released));
        ownership.upstream = UPSTREAM_LIVE;
        assert_false(ownership_expected(&ownership, &plain));
    }
}

static void kubectls_flags_and_operands_mix_in_any_order(void **state)
{
    static const Flag flags[] = {OUTPUT_FLAG, ALL_NAMESPACES_FLAG, CONNECTION_FLAGS, {0}};
    static const Usage usage = {"try", "NAME...", 1, 3, .flags = flags};
    const char *const lines[] = {"one -n shop -o json -A -- -two", "-nshop -ojson one --all-namespaces -- -two",
                                 "--namespace shop -o=json -A=true one -- -two"};

    for (size_t i = 0; i < COUNT(lines); i++) {
        Invocation call = {0};

        assert_true(invocation_parse(&usage, text_split(lines[i], ' '), &call));
        assert_string_equal(texts_join(call.operands, " "), "one -two");
        assert_string_equal(call.namespace, "shop");
        assert_true(call.output == OUTPUT_JSON && call.all_namespaces);
    }
    Texts misuses = text_split(" -A, a b c d, a -n, a -x, a -n Shop, a -o yaml", ',');
    EACH (line, misuses) {
        Invocation call = {0};

        assert_false(invocation_parse(&usage, text_split(*line, ' '), &call));
        assert_int_equal(call.exit_code, EXIT_USAGE);
    }
    assert_string_equal(printable("a\033[2J\r\n\xc2\x9b\xc3\xa9"), "a?[2J?\n??\xc3\xa9");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(every_form_of_selector_is_understood),
        TEST(a_bad_selector_is_refused_with_its_cause),
        TEST(a_cluster_is_held_by_selector_or_in_upstreams_absence),
        TEST(upstream_is_live_once_seen_renewing_and_gone_only_after_a_silence),
        TEST(a_stale_lease_keeps_the_reconciler_waiting_but_not_the_webhook),
        TEST(kubectls_flags_and_operands_mix_in_any_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
