/* Runs the trials of docs/limits.md, each in a child with capped memory and CPU. */
#include <fnmatch.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/log.h"
#include "tests/limits/trials.h"

/* Outside the repetitions, $ stands for their count. */
static void add_part(Buf *out, const char *start, const char *end, char mark, size_t number)
{
    char digits[24];

    for (const char *at = start; at < end; at++) {
        if (*at == mark)
            buf_add_bytes(out, digits, (size_t)snprintf(digits, sizeof digits, "%zu", number));
        else
            buf_add_bytes(out, *at == '\'' ? "\"" : at, 1);
    }
}

static Buf expanded(const char *shape, size_t count)
{
    Buf out = {0};
    bool repeats = false;

    for (const char *at = shape, *end; *at; at = end + (*end == '|'), repeats = !repeats) {
        end = strchrnul(at, '|');
        for (size_t i = 0; i < (repeats ? count : 1); i++)
            add_part(&out, at, end - (repeats && i + 1 == count && end[-1] == ','), repeats ? '#' : '$',
                     repeats ? i : count);
    }
    return out;
}

static size_t count_of(const Trial *trial)
{
    enum { SAMPLE = 5 }; /* digits, which the numbers in a large input have */
    ARENA_SCOPE();

    if (trial->count)
        return trial->count;
    size_t fixed = expanded(trial->shape, 0).size,
           each = expanded(trial->shape, 2).size - expanded(trial->shape, 1).size;

    return (trial->size - fixed) / (each + SAMPLE * occurrences(trial->shape, "#"));
}

static bool taken(const Trial *trial, size_t count, Error *err)
{
    ARENA_SCOPE();
    Arena draft = {0}, *outer = arena_switch(&draft); /* so that only the input counts against the cap */
    Buf input = expanded(trial->shape, count);

    arena_switch(outer);
    const char *text = text_slice(input.data, input.size);

    arena_free(&draft);
    return trial->read(text, err);
}

static _Noreturn void try_under_caps(const Trial *trial, bool past)
{
    Error err = {""};

    setenv("CMOCKA_TEST_ABORT", "1", true);
#ifndef __SANITIZE_ADDRESS__ /* which reserves terabytes */
    rlim_t memory = (trial->command_line ? 2 : 1) * (rlim_t)MEMORY_CAP;

    assert_int_equal(setrlimit(RLIMIT_DATA, &(struct rlimit){memory, memory}), 0);
#endif
    rlim_t seconds = MOST(trial->cpu_seconds, CPU_SECONDS);

    assert_int_equal(setrlimit(RLIMIT_CPU, &(struct rlimit){seconds, seconds}), 0);
    if (past) {
        assert_false(taken(trial, trial->past ? trial->past : count_of(trial) + 1, &err));
        assert_contains(err.message, trial->complaint);
    } else if (!taken(trial, count_of(trial), &err)) {
        fail_msg("within the limit: %s", err.message);
    }
    _exit(0);
}

typedef struct Run {
    const Trial *trial;
    pid_t children[2]; /* within the limit, and past it. 0 until it starts */
} Run;

static size_t sides_of(const Trial *trial)
{
    return trial->complaint ? 2 : 1;
}

static void start_side(Run *run, size_t side)
{
    if (run->children[side])
        return;
    run->children[side] = fork();
    assert_true(run->children[side] >= 0);
    if (run->children[side] == 0)
        try_under_caps(run->trial, side == 1);
}

static void trial_passes(void **state)
{
    Run *run = *state;

    for (size_t side = 0; side < sides_of(run->trial); side++) {
        struct rusage used;
        int status;

        start_side(run, side);
        assert_int_equal(wait4(run->children[side], &status, 0, &used), run->children[side]);
        print_message("%ld ms, %ld MiB\n", used.ru_utime.tv_sec * 1000 + used.ru_utime.tv_usec / 1000,
                      used.ru_maxrss / 1024);
        if (status != 0)
            fail_msg("%s", WTERMSIG(status) == SIGKILL ? "it took too much CPU time" : "see above");
    }
}

int main(int argc, char **argv)
{
    ARENA_SCOPE();
    const Trial *const tables[] = {input_trials, work_trials, call_trials, reply_trials, wait_trials};
    LIST(struct CMUnitTest) tests = {0};

    log_configure(LOG_LEVEL_OFF, LOG_FORMAT_TEXT);
    signal(SIGPIPE, SIG_IGN);
    for (size_t i = 0; i < COUNT(tables); i++) {
        for (const Trial *trial = tables[i]; trial->name; trial++) {
            if (argc > 1 && fnmatch(argv[1], trial->name, 0) != 0)
                continue;
            Run *run = NEW(Run);

            run->trial = trial;
            for (size_t side = 0; tables[i] == wait_trials && side < sides_of(trial); side++)
                start_side(run, side);
            PUSH(tests, (struct CMUnitTest){trial->name, trial_passes, .initial_state = run});
        }
    }
    return _cmocka_run_group_tests("limits", tests.items, tests.count, NULL, NULL);
}
