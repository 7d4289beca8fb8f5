/* Each target's seeds, and seeded changes of them. `property_test NAME TIMES` runs one, that many times as long. */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/log.h"
#include "tests/fuzz/targets.h"

/* A sanitizer ends the process at once, so each input is written down before it is tried. */
#define LAST_INPUT BUILD_DIR "/tests/property-input"

enum { MOST_CHANGES = 4 };

static uint64_t times = 1;
static int last_input;

static void try_input(const Target *target, Buf input)
{
    assert_int_equal(pwrite(last_input, input.data, input.size, 0), input.size);
    assert_int_equal(ftruncate(last_input, (off_t)input.size), 0);
    target_try(target, input.data, input.size);
}

static void target_holds(void **state)
{
    ARENA_SCOPE();
    const Target *target = *state;
    Texts seeds = target_seeds(target);
    Dice dice = {1};

    for (size_t round = 0; round < seeds.count + times * (size_t)target->rounds; round++) {
        ARENA_SCOPE();
        Buf input = {0};

        buf_add(&input, seeds.items[round % seeds.count]);
        for (size_t changes = round < seeds.count ? 0 : 1 + dice_index(&dice, MOST_CHANGES); changes > 0; changes--)
            input = mutated(&dice, input, seeds);
        try_input(target, input);
    }
}

int main(int argc, char **argv)
{
    ARENA_SCOPE();
    struct CMUnitTest *tests = NEW_ARRAY(struct CMUnitTest, target_count);

    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    if (argc > 2 && !text_to_uint(argv[2], INT32_MAX, &times))
        return 2;
    log_configure(LOG_LEVEL_OFF, LOG_FORMAT_TEXT);
    setenv("CMOCKA_TEST_ABORT", "1", true); /* so that the file is not overwritten */
    print_message("If one fails, its input is in " LAST_INPUT "\n");
    last_input = open(LAST_INPUT, O_WRONLY | O_CREAT | O_CLOEXEC, 0644);
    for (size_t i = 0; i < target_count; i++)
        tests[i] = (struct CMUnitTest){targets[i].name, target_holds, .initial_state = (void *)&targets[i]};
    return _cmocka_run_group_tests("properties", tests, target_count, NULL, NULL);
}
