#include <string.h>

#include "base/encode.h"
#include "certs/rotation.h"
#include "certs/x509.h"
#include "tests/support/test.h"

#define START (20000 * DAY)
#define NAME "tidegate.tidegate.svc"

static const RotationPeriods periods = {.lifetime = 90 * DAY, .propagation = MINUTE, .overlap = 10 * MINUTE};

static Issued issued_at(Millis now, const char *name)
{
    RotationView view = {.name = name, .now = now, .periods = periods};
    return rotation_issue(&view, &(RotationStep){.issue_current = true}).current;
}

static Issued fresh(void)
{
    return issued_at(START, NAME);
}

static Texts bundle_of(Issued first, Issued second)
{
    return x509_split(text_format("%s%s", text_or(first.authority, ""), text_or(second.authority, "")));
}

static void set_bundles(RotationView *view, Texts bundle)
{
    view->bundles.count = 0;
    PUSH(view->bundles, bundle);
    PUSH(view->bundles, bundle);
}

static RotationView at_rest(void)
{
    Issued issued = fresh();
    RotationView view = {
        .stored = {STORED_FORMAT, issued}, .served = issued, .name = NAME, .now = START, .periods = periods};
    set_bundles(&view, bundle_of(issued, (Issued){0}));
    return view;
}

static RotationStep expect(const RotationView *view, RotationAction action)
{
    RotationStep step = rotation_plan(view);
    if (step.action != action)
        fail_msg("wanted action %d, got %d: %s", action, step.action, step.reason);
    if (action == ROTATION_WAIT)
        assert_true(step.wait > 0);
    return step;
}

/* Through the Secret's encoding, as a replica would read it back. */
static Stored written(const RotationView *view, const RotationStep *step)
{
    Stored stored = rotation_issue(view, step);
    Pairs data = {0};
    JSON_EACH (entry, tree_json(stored_encode(&stored, false)))
        pairs_set(&data, json_text(entry.key), json_text(entry.value));
    return stored_decode(data);
}

static RotationStep take(RotationView *view, RotationAction action)
{
    RotationStep step = expect(view, action);
    if (action == ROTATION_STORE)
        view->stored = written(view, &step);
    if (action == ROTATION_PUBLISH)
        set_bundles(view, step.bundle);
    if (action == ROTATION_SERVE)
        view->served = view->stored.current;
    if (action != ROTATION_SERVE)
        view->unchanged_for = action == ROTATION_WAIT ? view->unchanged_for + step.wait : 0;
    view->now += step.wait;
    return step;
}

static void the_first_certificate_is_published_before_it_is_served(void **state)
{
    (void)state;
    RotationView view = {.name = NAME, .now = START, .periods = periods};
    set_bundles(&view, (Texts){0});
    take(&view, ROTATION_STORE);
    take(&view, ROTATION_PUBLISH);
    take(&view, ROTATION_SERVE);
    assert_int_equal(expect(&view, ROTATION_WAIT).wait, 60 * DAY);

    Validity validity;
    assert_true(x509_check_pair(view.served.pair, &validity, NULL));
    assert_int_equal(validity.from, START - HOUR);
    assert_int_equal(validity.until, START + 90 * DAY);
    assert_true(x509_covers(view.served.pair.certificate, NAME));
    assert_false(x509_covers(view.served.pair.certificate, "tidegate.default.svc"));
}

static void with_no_hook_registered_it_serves_at_once(void **state)
{
    (void)state;
    RotationView view = {.name = NAME, .now = START, .periods = periods};
    take(&view, ROTATION_STORE);
    take(&view, ROTATION_SERVE);
}

static void a_rotation_publishes_waits_serves_and_drops(void **state)
{
    (void)state;
    RotationView view = at_rest();
    Issued old = view.served;
    take(&view, ROTATION_WAIT);
    take(&view, ROTATION_STORE);
    assert_int_equal(take(&view, ROTATION_PUBLISH).bundle.count, 2);
    assert_int_equal(take(&view, ROTATION_WAIT).wait, MINUTE);
    take(&view, ROTATION_STORE);
    take(&view, ROTATION_WAIT);
    take(&view, ROTATION_SERVE);
    assert_string_not_equal(view.served.pair.key, old.pair.key);
    assert_int_equal(take(&view, ROTATION_WAIT).wait, 10 * MINUTE);
    take(&view, ROTATION_STORE);
    Texts last = take(&view, ROTATION_PUBLISH).bundle;
    assert_int_equal(last.count, 1);
    assert_string_equal(last.items[0], view.served.authority);
    assert_true(expect(&view, ROTATION_WAIT).wait > 59 * DAY);
}

static void a_bundle_that_is_wiped_or_padded_is_put_right(void **state)
{
    (void)state;
    RotationView view = at_rest();
    view.bundles.items[1] = (Texts){0};
    take(&view, ROTATION_PUBLISH);
    view.bundles.items[0] = bundle_of(view.served, fresh());
    assert_int_equal(take(&view, ROTATION_PUBLISH).bundle.count, 1);
    expect(&view, ROTATION_WAIT);
}

static void the_next_ca_is_never_made_current_while_a_hook_lacks_it(void **state)
{
    (void)state;
    RotationView view = at_rest();
    view.stored.next = fresh();
    view.bundles.items[0] = bundle_of(view.served, view.stored.next);
    view.unchanged_for = DAY;
    expect(&view, ROTATION_PUBLISH);
}

static void every_kind_of_damage_is_healed_with_the_served_pair(void **state)
{
    (void)state;
    RotationView view = at_rest();
    Issued good = view.served, other = fresh();
    const Issued damaged[] = {
        {0},
        {good.authority, {"garbage", good.pair.key}},
        {good.authority, {text_slice(good.pair.certificate, 200), good.pair.key}},
        {good.authority, {good.pair.certificate, NULL}},
        {good.authority, {good.pair.certificate, other.pair.key}},
        {other.authority, good.pair},
        {NULL, good.pair},
        issued_at(START - 91 * DAY, NAME),
        issued_at(START + DAY, NAME),
        issued_at(START, "another.name.svc"),
    };
    for (size_t i = 0; i < COUNT(damaged); i++) {
        view.stored.current = damaged[i];
        RotationStep step = expect(&view, ROTATION_STORE);
        assert_string_equal(step.stored.current.pair.key, good.pair.key);
        assert_true(step.issue_next);
        assert_false(step.issue_current);
    }
}

static void a_damaged_format_or_next_pair_starts_a_rotation(void **state)
{
    (void)state;
    RotationView view = at_rest();
    view.stored.format = 0;
    assert_true(take(&view, ROTATION_STORE).issue_next);
    assert_int_equal(view.stored.format, STORED_FORMAT);
    view.stored.next.pair.key = "garbage";
    assert_true(take(&view, ROTATION_STORE).issue_next);
    assert_string_equal(view.stored.current.pair.key, view.served.pair.key);
}

static void a_new_replica_that_finds_no_secret_keeps_the_others_trusted(void **state)
{
    (void)state;
    RotationView old = at_rest(), young = old;
    young.stored = (Stored){0};
    young.served = (Issued){0};
    take(&young, ROTATION_STORE);
    assert_true(texts_have(take(&young, ROTATION_PUBLISH).bundle, old.served.authority));

    young.served = old.served;
    assert_int_equal(take(&young, ROTATION_WAIT).wait, MINUTE);
    take(&young, ROTATION_SERVE);
}

static void a_secret_restored_from_a_backup_does_not_drop_the_served_ca(void **state)
{
    (void)state;
    RotationView view = at_rest();
    view.stored.current = issued_at(START - DAY, NAME);
    take(&view, ROTATION_STORE);
    assert_true(texts_have(take(&view, ROTATION_PUBLISH).bundle, view.served.authority));
    take(&view, ROTATION_WAIT);
    take(&view, ROTATION_SERVE);
}

static void an_expired_certificate_is_replaced_with_no_wait(void **state)
{
    (void)state;
    RotationView view = at_rest();
    view.now += 90 * DAY;
    RotationView prepared = view;
    assert_true(take(&view, ROTATION_STORE).issue_current);
    assert_int_equal(take(&view, ROTATION_PUBLISH).bundle.count, 1);
    take(&view, ROTATION_SERVE);

    prepared.stored.next = issued_at(START + 60 * DAY, NAME);
    assert_string_equal(expect(&prepared, ROTATION_STORE).stored.current.pair.key, prepared.stored.next.pair.key);
}

static void a_later_format_is_followed_until_its_renewal_is_overdue(void **state)
{
    (void)state;
    RotationView view = at_rest();
    view.stored.format = STORED_FORMAT + 1;
    view.served = (Issued){0};
    Issued unknown = fresh();
    set_bundles(&view, bundle_of(unknown, (Issued){0}));
    assert_true(texts_have(take(&view, ROTATION_PUBLISH).bundle, unknown.authority));
    take(&view, ROTATION_SERVE);
    assert_int_equal(take(&view, ROTATION_WAIT).wait, 75 * DAY);
    assert_true(take(&view, ROTATION_STORE).issue_next);
}

static void old_cas_are_kept_up_to_a_limit(void **state)
{
    (void)state;
    RotationView view = {.name = NAME, .now = START, .periods = periods};
    Texts many = {0};
    for (int i = 0; i < RETIRED_LIMIT + 2; i++)
        PUSH(many, fresh().authority);
    set_bundles(&view, many);
    assert_int_equal(expect(&view, ROTATION_STORE).stored.retired.count, RETIRED_LIMIT);
}

static void the_format_keeps_its_keys(void **state)
{
    (void)state;
    Stored stored = {.current = {"a", {"b", "c"}}};
    assert_json(tree_json(stored_encode(&stored, true)),
                "{'format':'MQ==','ca.crt':'YQ==','tls.crt':'Yg==','tls.key':'Yw==',"
                "'next-ca.crt':null,'next-tls.crt':null,'next-tls.key':null,'retired-ca.crt':null}");

    Pairs data = {0};
    pairs_set(&data, "format", base64_encode("one", 3));
    pairs_set(&data, "tls.crt", "not base64!");
    pairs_set(&data, "ca.crt", base64_encode("not PEM", 7));
    stored = stored_decode(data);
    assert_int_equal(stored.format, 0);
    assert_null(stored.current.pair.certificate);
    assert_null(stored.current.authority);
}

enum { REPLICAS = 3 };

/* Replicas that act in random order, and an API server that sees each bundle almost a propagation period late. */
typedef struct World {
    RotationView shared;
    Issued served[REPLICAS];
    Millis noticed_at[REPLICAS]; /* 0 until the replica has looked since the last change */
    Texts lagging_bundle;
    Millis published_at;
} World;

static void act(World *world, size_t replica)
{
    RotationView view = world->shared;
    if (!world->noticed_at[replica])
        world->noticed_at[replica] = view.now;
    view.served = world->served[replica];
    view.unchanged_for = view.now - world->noticed_at[replica];

    RotationStep step = rotation_plan(&view);
    if (step.action == ROTATION_SERVE)
        world->served[replica] = view.stored.current;
    if (step.action == ROTATION_STORE)
        world->shared.stored = written(&view, &step);
    if (step.action == ROTATION_PUBLISH) {
        set_bundles(&world->shared, step.bundle);
        world->published_at = view.now;
    }
    if (step.action == ROTATION_STORE || step.action == ROTATION_PUBLISH)
        memset(world->noticed_at, 0, sizeof world->noticed_at);
}

static void no_replica_ever_serves_what_an_api_server_distrusts(void **state)
{
    (void)state;
    World world = {.shared = at_rest()};
    world.lagging_bundle = world.shared.bundles.items[0];
    world.shared.periods = (RotationPeriods){.lifetime = 20 * MINUTE, .propagation = MINUTE, .overlap = 2 * MINUTE};
    Texts authorities = {0};
    for (size_t i = 0; i < REPLICAS; i++)
        world.served[i] = world.shared.served;

    uint32_t random = 1;
    for (int turn = 0; turn < 200; turn++) {
        random = random * 1664525 + 1013904223;
        if (turn % 130 == 0)
            world.shared.stored = (Stored){0};
        act(&world, (random >> 16) % REPLICAS);

        world.shared.now += 10 * SECOND;
        if (world.shared.now - world.published_at >= MINUTE)
            world.lagging_bundle = world.shared.bundles.items[0];
        for (size_t i = 0; i < REPLICAS; i++) {
            Validity validity;
            assert_true(x509_validity(world.served[i].pair.certificate, &validity));
            assert_true(world.shared.now < validity.until);
            assert_true(texts_have(world.lagging_bundle, world.served[i].authority));
            assert_true(texts_have(world.shared.bundles.items[0], world.served[i].authority));
        }
        if (!texts_have(authorities, world.served[0].authority))
            PUSH(authorities, world.served[0].authority);
    }
    assert_true(authorities.count >= 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(the_first_certificate_is_published_before_it_is_served),
        TEST(with_no_hook_registered_it_serves_at_once),
        TEST(a_rotation_publishes_waits_serves_and_drops),
        TEST(a_bundle_that_is_wiped_or_padded_is_put_right),
        TEST(the_next_ca_is_never_made_current_while_a_hook_lacks_it),
        TEST(every_kind_of_damage_is_healed_with_the_served_pair),
        TEST(a_damaged_format_or_next_pair_starts_a_rotation),
        TEST(a_new_replica_that_finds_no_secret_keeps_the_others_trusted),
        TEST(a_secret_restored_from_a_backup_does_not_drop_the_served_ca),
        TEST(an_expired_certificate_is_replaced_with_no_wait),
        TEST(a_later_format_is_followed_until_its_renewal_is_overdue),
        TEST(old_cas_are_kept_up_to_a_limit),
        TEST(the_format_keeps_its_keys),
        TEST(no_replica_ever_serves_what_an_api_server_distrusts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
