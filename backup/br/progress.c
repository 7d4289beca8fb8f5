#include "backup/br/progress.h"

#include <stdlib.h>

#include "backup/job/br.h"

enum { STEP_LIMIT = 16, STEP_NAME_LIMIT = 64 };

static void set_progress(TaskPlan *plan, const char *step, double percent)
{
    cJSON *list = TREE_AT(plan->status, "progresses"), *entry = NULL;
    const char *number = text_format("%g", percent);

    if (!cJSON_IsArray(list))
        set_status(plan, "progresses", list = cJSON_CreateArray());
    for (cJSON *item = list->child; item; item = item->next)
        entry = text_equal(tree_text(TREE_AT(item, "step")), step) ? item : entry;
    if (!entry && cJSON_GetArraySize(list) < STEP_LIMIT)
        tree_append(list, entry = OBJ({"step", STR(step)}));
    if (!entry || text_equal(tree_print(TREE_AT(entry, "progress")), number))
        return;
    tree_set(entry, "progress", cJSON_CreateRaw(number));
    tree_set(entry, "lastTransitionTime", STR(time_format(plan->view->now)));
}

/* The script's lines are "<prefix><percent> <step>". Only the last of each step counts. */
static Pairs read_progress(const char *log)
{
    Texts lines = text_split(log, '\n');
    Pairs steps = {0};

    EACH (line, lines) {
        const char *figure = text_after(*line, BR_PROGRESS), *step = figure ? strchr(figure, ' ') : NULL;

        if (step && strlen(step) <= STEP_NAME_LIMIT &&
            !step[strspn(step, " abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-")])
            pairs_set(&steps, step + 1, figure);
    }
    return steps;
}

static void show_running(TaskPlan *plan, const Pod *pod)
{
    const HttpCall *log =
        ask(plan, (HttpCall){.url = text_format("%s/log?container=%s&tailLines=%d",
                                                kind_path(&pod_kind, pod->meta.namespace, pod->meta.name),
                                                text_or(pod->meta.component, ""), 2 * BR_PROGRESS_EVERY),
                             .keep_lines = BR_PROGRESS,
                             .timeout = plan->view->settings->database_timeout});
    Pairs steps = log && http_ok(log) ? read_progress(log->reply) : (Pairs){0};

    EACH (step, steps) {
        double percent = strtod(step->value, NULL);

        if (percent >= 0 && percent <= 100)
            set_progress(plan, step->key, percent);
    }
}

void show_progress(TaskPlan *plan, const JobReport *report)
{
    if (report->state == JOB_RUNNING && report->pod)
        show_running(plan, report->pod);
    JSON_EACH (entry, json_get(plan->view->stored_status, "progresses"))
        if (report->state == JOB_SUCCEEDED && json_text(json_get(entry.value, "step")))
            set_progress(plan, json_text(json_get(entry.value, "step")), 100);
}
