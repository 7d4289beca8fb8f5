/* Whether the live stores can take a new max-replicas or isolation-level. */
#include "tests/support/test.h"
#include "tidb/placement.h"

/* Five stores of 100GiB in two zones, under three copies. */
static Placement five_stores(double used_gib)
{
    const double gib = 1024.0 * MIB;
    Placement live = {.max_replicas = 3, .low_space_ratio = 0.8};

    for (int i = 0; i < 5; i++) {
        StoreRoom room = {{.state = STORE_UP}, 100 * gib, (100 - used_gib) * gib, used_gib * gib};

        PUSH(room.store.labels, (Pair){"zone", i % 2 ? "a" : "b"});
        PUSH(live.stores, room);
    }
    return live;
}

static void copies_need_stores_zones_and_room(void **state)
{
    Placement roomy = five_stores(10), full = five_stores(60);
    Texts zone = text_split("zone", ',');

    (void)state;
    assert_null(copies_obstacle(&roomy, (CopyWish){.copies = 5}));
    assert_contains(copies_obstacle(&roomy, (CopyWish){.copies = 6}), "only 5 TiKV stores are Up");
    assert_contains(copies_obstacle(&full, (CopyWish){.copies = 5}),
                    "200.0GiB more, and the stores have room for 100.0");
    assert_null(copies_obstacle(&full, (CopyWish){.copies = 1}));
    assert_contains(copies_obstacle(&roomy, (CopyWish){3, zone, "zone"}), "wants 3 places");
    assert_null(copies_obstacle(&roomy, (CopyWish){2, zone, "zone"}));
}

int main(void)
{
    const struct CMUnitTest tests[] = {TEST(copies_need_stores_zones_and_room)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
