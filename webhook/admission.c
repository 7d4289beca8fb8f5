#include "webhook/admission.h"

#include <time.h>

#include "base/metrics.h"
#include "webhook/canary.h"
#include "webhook/eviction.h"
#include "webhook/facts/cached_status.h"
#include "webhook/facts/gather.h"
#include "webhook/facts/lookup.h"
#include "webhook/facts/pd_lookup.h"
#include "webhook/mutate.h"
#include "webhook/partition.h"
#include "webhook/record.h"
#include "webhook/spread.h"
#include "webhook/volumes.h"

const char *const route_paths[ROUTE_COUNT] = {[ROUTE_VALIDATE] = "/validate", [ROUTE_MUTATE] = "/mutate"};

static Metric reviews_metric = {
    .name = "tidegate_admission_reviews_total",
    .help = "Reviews answered, by result: admitted, refused, patched or skipped.",
    .type = METRIC_COUNTER,
    .labels = {"route", "kind", "result"},
};

static Metric duration_metric = {
    .name = "tidegate_admission_review_duration_seconds",
    .help = "Time from a review's last byte to its answer.",
    .type = METRIC_HISTOGRAM,
    .labels = {"route"},
};

struct Admission {
    Route route;
    const WebhookOptions *options;
    double began;
    Review review;
    Writer writer;
    bool from_stranger, judged;
    Change change;
    Lookup *lookup;
    PdLookup *pd_lookup;
    Eviction *eviction;
};

/* Most reviews take less than one of clock_steady()'s milliseconds. */
static double seconds_now(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

Admission *admission_begin(const AdmissionRequest *request, Error *err)
{
    Admission *admission = NEW(Admission);
    const Review *review = &admission->review;

    *admission = (Admission){request->route, request->options, seconds_now(), .from_stranger = request->from_stranger};
    if (request->from_stranger) {
        WebhookOptions *silent = NEW(WebhookOptions);

        *silent = *request->options;
        silent->events = NULL;
        admission->options = silent;
    }
    Json known = cached_status_text(request->options->clusters, request->body, request->size);
    if (!review_decode(request->body, request->size, known, &admission->review, err))
        return NULL;
    USE_LANDMARKS(&review->landmarks);
    admission->writer = writer_of(request->writers, review->user);
    admission->judged = request->route == ROUTE_VALIDATE && admission->writer == BY_PERSON &&
                        gather_change(request->options, review, &admission->change);
    if (admission->judged)
        admission->pd_lookup = pd_lookup_begin(request->options, &admission->change, request->lookup_timeout);
    if (admission->judged && change_needs_backup(&admission->change)) {
        admission->lookup = NEW(Lookup);
        *admission->lookup = (Lookup){.options = request->options,
                                      .restore = admission->change.after.restore,
                                      .namespace = review->namespace,
                                      .deadline = clock_steady() + request->lookup_timeout};
    }
    if (request->route == ROUTE_VALIDATE && admission->writer == BY_PERSON && !admission->judged) {
        admission->eviction =
            eviction_begin(request->options, &admission->review, &admission->change, request->lookup_timeout);
        admission->judged = admission->eviction != NULL;
    }
    return admission;
}

static HttpCall *next_call(Admission *admission)
{
    if (admission->eviction)
        return eviction_advance(admission->eviction);
    if (admission->pd_lookup)
        return pd_lookup_advance(admission->pd_lookup);
    return admission->lookup ? lookup_advance(admission->lookup) : NULL;
}

/* Every call of a review passes here, so this is the one place that denies a stranger hers. */
HttpCall *admission_advance(Admission *admission)
{
    HttpCall *call;

    while ((call = next_call(admission)) && admission->from_stranger)
        error_set(&call->error, "the review did not come by tidegate's secret path, so no call is made for it");
    return call;
}

typedef struct Answer {
    const char *body, *kind, *result;
} Answer;

static Answer validate(Admission *admission)
{
    Change *change = &admission->change;
    const char *kind = subject_kinds[change->subject]->name;

    if (admission->lookup)
        change->facts.backup = admission->lookup->file;
    Verdict verdict = judge(change);
    record_verdict(admission->options->events, &admission->review, change, &verdict);
    return (Answer){review_answer(&admission->review, &verdict, kind, change->after.meta->name), kind,
                    verdict.allowed ? "admitted" : "refused"};
}

static const AddonType *addon_under_review(const Review *review)
{
    EACH_ADDON (id)
        if (text_equal(review->resource, addon_types[id]->kind->plural))
            return addon_types[id];
    return NULL;
}

static bool takes_patch(const Review *review)
{
    return text_equal(review->group, "pingcap.com") &&
           (text_equal(review->resource, cluster_kind.plural) || addon_under_review(review)) &&
           text_empty(review->subresource) &&
           (text_equal(review->operation, "CREATE") || text_equal(review->operation, "UPDATE"));
}

static Answer mutate(const Review *review)
{
    USE_LANDMARKS(&review->landmarks);
    const AddonType *addon = addon_under_review(review);
    cJSON *patch = addon ? addon_patch(addon, review->object, review->old_object, clock_wall())
                         : cluster_patch(review->object, review->old_object, review->namespace, clock_wall());

    return (Answer){review_admit(review, patch), addon ? addon->kind->name : cluster_kind.name,
                    patch ? "patched" : "admitted"};
}

static bool updates_set(const Review *review)
{
    return text_equal(review->group, "apps") && text_equal(review->resource, stateful_set_kind.plural) &&
           text_empty(review->subresource) && text_equal(review->operation, "UPDATE");
}

static Answer mutate_set(const Admission *admission)
{
    cJSON *patch = keep_partition(admission->options, &admission->review);

    return (Answer){review_admit(&admission->review, patch), stateful_set_kind.name, patch ? "patched" : "admitted"};
}

static bool writes_pod(const Review *review)
{
    return text_empty(review->group) && text_equal(review->resource, pod_kind.plural) &&
           text_empty(review->subresource);
}

/* Either may be NULL. */
static cJSON *joined_patches(cJSON *first, cJSON *second)
{
    for (const cJSON *operation = first && second ? second->child : NULL; operation; operation = operation->next)
        tree_append(first, tree_copy(operation));
    return first ? first : second;
}

static Answer mutate_pod(const Admission *admission)
{
    const char *operation = admission->review.operation;
    cJSON *patch = NULL;

    if (text_equal(operation, "CREATE"))
        patch = joined_patches(keep_held_image(admission->options, &admission->review),
                               spread_without_spares(admission->options, &admission->review));
    else if (text_equal(operation, "UPDATE") && admission->writer == BY_KUBERNETES)
        patch = keep_volumes(admission->options, &admission->review);
    return (Answer){review_admit(&admission->review, patch), pod_kind.name, patch ? "patched" : "admitted"};
}

const char *admission_answer(Admission *admission)
{
    const char *route = route_paths[admission->route] + 1;
    const Review *review = &admission->review;
    Answer answer;

    if (admission->judged)
        answer = validate(admission);
    else if (admission->route == ROUTE_MUTATE && admission->writer == BY_PERSON && takes_patch(review))
        answer = mutate(review);
    else if (admission->route == ROUTE_MUTATE && admission->writer == BY_UPSTREAM && updates_set(review))
        answer = mutate_set(admission);
    else if (admission->route == ROUTE_MUTATE && writes_pod(review))
        answer = mutate_pod(admission);
    else
        answer = (Answer){review_admit(review, NULL), "any", "skipped"};
    metric_add(&reviews_metric, LABELS(route, answer.kind, answer.result), 1);
    metric_observe(&duration_metric, LABELS(route), seconds_now() - admission->began);
    return answer.body;
}
