/*
 * The libFuzzer program. $TIDEGATE_FUZZ_TARGET names its target; without that it lists them.
 * Its seeds are written into $TIDEGATE_FUZZ_CORPUS, if that is set.
 */
#include <stdio.h>
#include <stdlib.h>

#include "base/log.h"
#include "tests/fuzz/targets.h"

size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t room);

static Arena lasting;
static const Target *target;
static Texts seeds;

static void write_seeds(const char *folder)
{
    EACH (seed, seeds) {
        FILE *file = fopen(text_format("%s/seed-%td", folder, seed - seeds.items), "we");

        assert_true(file && fputs(*seed, file) >= 0 && fclose(file) == 0);
    }
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    ARENA_USE(&lasting);
    const char *name = getenv("TIDEGATE_FUZZ_TARGET"), *corpus = getenv("TIDEGATE_FUZZ_CORPUS");

    for (size_t i = 0; i < target_count; i++)
        if (text_equal(name, targets[i].name))
            target = &targets[i];
    if (!target) {
        for (size_t i = 0; i < target_count; i++)
            puts(targets[i].name);
        exit(name ? 2 : 0);
    }
    log_configure(LOG_LEVEL_OFF, LOG_FORMAT_TEXT);
    setenv("CMOCKA_TEST_ABORT", "1", true);
    seeds = target_seeds(target);
    if (corpus)
        write_seeds(corpus);
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned seed)
{
    ARENA_SCOPE();
    Buf out = seed % 2 ? mutated(&(Dice){seed}, (Buf){(char *)bytes, size, 0}, seeds) : (Buf){0};

    if (!out.data || out.size > room)
        return LLVMFuzzerMutate(bytes, size, room);
    memcpy(bytes, out.data, out.size);
    return out.size;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    target_try(target, bytes, size);
    return 0;
}
