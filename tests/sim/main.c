/* sim: runs the reconciler through seeded edits and faults, and checks the invariants after every step. */
#include <inttypes.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "tests/sim/backups/backups.h"
#include "tests/sim/restore/restore.h"
#include "tests/sim/run.h"

enum { MOST_JOBS = 256 };

typedef struct Options {
    uint64_t seeds, first, jobs;
    bool trace;
    void (*run_seed)(uint64_t seed, Tally *tally, bool tracing); /* NULL for the seeds of clusters */
} Options;

/* Shared with the parent, which can then name the seed that a worker died in. */
typedef struct Worker {
    pid_t pid;
    uint64_t seed;
    Tally tally;
} Worker;

static bool parse(char **arguments, Options *options)
{
    for (; *arguments; arguments++) {
        const char *flag = *arguments;
        bool many = text_equal(flag, "--seeds") || text_equal(flag, "--restores") || text_equal(flag, "--backups");
        bool one = text_equal(flag, "--seed") || text_equal(flag, "--restore") || text_equal(flag, "--backup");
        uint64_t *value = many                                 ? &options->seeds
                          : text_equal(flag, "--first") || one ? &options->first
                          : text_equal(flag, "--jobs")         ? &options->jobs
                                                               : NULL;

        if (text_equal(flag, "--trace"))
            options->trace = true;
        else if (!value || !*++arguments || !text_to_uint(*arguments, INT64_MAX, value))
            return false;
        if (many || one)
            options->run_seed = text_after(flag, "--restore")  ? run_restore
                                : text_after(flag, "--backup") ? run_backups
                                                               : NULL;
        if (one)
            options->seeds = 1;
    }
    return options->seeds && options->jobs && options->jobs <= MOST_JOBS && (!options->trace || options->seeds == 1);
}

static void work(const Options *options, Worker *worker, uint64_t job)
{
    uint64_t last = options->first + options->seeds - 1;

    if (options->run_seed) {
        for (worker->seed = options->first + job; worker->seed <= last; worker->seed += options->jobs)
            options->run_seed(worker->seed, &worker->tally, options->trace);
        return;
    }
    for (uint64_t family = options->first / FAMILY_SIZE + job; family <= last / FAMILY_SIZE; family += options->jobs) {
        worker->seed = LEAST(last, (family + 1) * FAMILY_SIZE - 1);
        run_family(MOST(options->first, family * FAMILY_SIZE), worker->seed, &worker->tally, options->trace);
    }
}

static void await(Worker *worker)
{
    int status = 0;

    if (worker->pid > 0 && waitpid(worker->pid, &status, 0) == worker->pid && status == 0)
        return;
    printf("seed %" PRIu64 ": no-crash: the worker ended with status %#x, and its later seeds did not run\n",
           worker->seed, (unsigned)status);
    tally_add(&worker->tally, TALLY_FAILURES, "no-crash", 1);
}

int main(int count, char **arguments)
{
    Options options = {.first = 1, .jobs = 2};
    Millis started_at = clock_steady();

    if (count < 1 || !parse(arguments + 1, &options)) {
        fprintf(
            stderr,
            "usage: sim --seeds|--restores|--backups N [--first K] [--jobs J]\n       sim --seed|--restore|--backup K [--trace]\n");
        return 2;
    }
    options.jobs = LEAST(options.jobs, options.seeds);

    Worker *workers =
        mmap(NULL, options.jobs * sizeof *workers, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (workers == MAP_FAILED) {
        perror("sim");
        return 2;
    }
    setvbuf(stdout, NULL, _IOLBF, 0);
    /* Each seed would otherwise give its memory back to the kernel, and the next fault it in again. */
    mallopt(M_TRIM_THRESHOLD, 256 << 20);
    /* A single job runs in this process, where a debugger or profiler sees it. */
    if (options.jobs == 1)
        work(&options, workers, 0);
    for (uint64_t job = 0; options.jobs > 1 && job < options.jobs; job++) {
        pid_t pid = fork();

        if (pid == 0) {
            work(&options, &workers[job], job);
            return 0;
        }
        workers[job].pid = pid;
    }
    for (uint64_t job = 0; options.jobs > 1 && job < options.jobs; job++) {
        await(&workers[job]);
        if (job)
            tally_merge(&workers[0].tally, &workers[job].tally);
    }
    tally_print(&workers[0].tally);

    long failures = tally_total(&workers[0].tally, TALLY_FAILURES);
    printf("%ld of %" PRIu64 " seeds failed, in %.1f s\n", failures, options.seeds,
           (double)(clock_steady() - started_at) / 1000);
    return failures ? 1 : 0;
}
