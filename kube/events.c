#include "kube/events.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

#include "base/encode.h"
#include "base/log.h"
#include "base/metrics.h"
#include "kube/api.h"
#include "kube/bounded.h"

#define REPEAT_WINDOW (10 * MINUTE) /* well inside the hour after which the server forgets an Event */
#define SEND_TIMEOUT (10 * SECOND)
#define RETRY_PAUSE SECOND
#define STOP_TIMEOUT (2 * SECOND)
enum { SEND_TRIES = 3, WORD_LIMIT = 128, NOTE_LIMIT = 1024, NAME_PREFIX_LIMIT = 200 };
enum { REMEMBERED_EVENTS = 4096, REMEMBERED_OBJECTS = 1024, MARKS_SEARCHED = 32 };

/*
 * By Event.warning. Each type has its own allowance and warnings have more of the queue, so that progress reports
 * never crowd one out. A rollout records about three Events a store, so the burst covers a hundred stores.
 */
static const struct {
    const char *type;
    int burst;
    Millis refill;
    size_t queue_limit;
} types[] = {{"Normal", 300, 10 * SECOND, 768}, {"Warning", 100, 30 * SECOND, 1024}};

static const Kind event_kind = {
    .api_version = "events.k8s.io/v1", .name = "Event", .plural = "events", .namespaced = true};

/* Something to remember until a time. When a table is full, what ends soonest is forgotten. */
typedef struct Mark {
    uint64_t key;
    Millis until;
} Mark;

typedef struct Queued {
    char *namespace, *json;
    uint64_t key;
    STAILQ_ENTRY(Queued) link;
} Queued;

struct Events {
    Outside *outside;
    char *instance;
    pthread_t thread;
    Latch *drained, *cancel;
    ApiOutcome told; /* the failure that was logged, while it lasts */

    pthread_mutex_t lock;
    pthread_cond_t wake;
    STAILQ_HEAD(, Queued) queue;
    size_t queued;
    bool stopping;
    uint32_t serial;
    Mark repeats[REMEMBERED_EVENTS];     /* until when an equal Event is dropped */
    Mark allowances[REMEMBERED_OBJECTS]; /* when an object's allowance is whole again */
};

static Metric dropped = {
    .name = "tidegate_events_dropped_total",
    .help = "Events that never reached the API server, other than repeats.",
    .type = METRIC_COUNTER,
    .labels = {"cause"},
};

/* The mark with this key, or else the one to give up for it. Reviews wait for this, so it looks at few. */
static Mark *find_mark(Mark *marks, size_t count, uint64_t key)
{
    Mark *first = marks + key % (count / MARKS_SEARCHED) * MARKS_SEARCHED, *soonest = first;

    for (Mark *mark = first; mark < first + MARKS_SEARCHED; mark++) {
        if (mark->key == key)
            return mark;
        if (mark->until < soonest->until)
            soonest = mark;
    }
    return soonest;
}

/* How long the mark has left. More than `most` means that the clock was set back, and counts as nothing. */
static Millis time_left(const Mark *mark, uint64_t key, Millis now, Millis most)
{
    return mark->key == key && mark->until > now && mark->until - now <= most ? mark->until - now : 0;
}

static bool spend_allowance(Events *events, bool warning, uint64_t object_key, Millis now)
{
    Mark *allowance = find_mark(events->allowances, REMEMBERED_OBJECTS, object_key);
    Millis whole = types[warning].burst * types[warning].refill;
    Millis spent = time_left(allowance, object_key, now, whole) + types[warning].refill;

    if (spent > whole || events->queued >= types[warning].queue_limit) {
        metric_add(&dropped, LABELS(spent > whole ? "rate" : "queue"), 1);
        return false;
    }
    *allowance = (Mark){object_key, now + spent};
    return true;
}

static const char *object_of(const Event *event)
{
    return text_format("%s/%s/%s/%s/%d", event->kind->name, text_or(event->namespace, ""), text_or(event->name, ""),
                       text_or(event->uid, ""), event->warning);
}

/* A DNS name whatever the object is called, and without an identity different from every other replica's. */
static const char *event_name(Events *events, const Event *event, const char *identity, Millis now)
{
    char *prefix = text_format("%.*s", NAME_PREFIX_LIMIT, text_or(event->name, ""));
    size_t size = 0;

    for (const char *at = prefix; *at; at++)
        if (isalnum((unsigned char)*at) || size > 0)
            prefix[size++] = (char)(isalnum((unsigned char)*at) ? tolower((unsigned char)*at) : '-');
    while (size > 0 && prefix[size - 1] == '-')
        size--;
    prefix[size] = '\0';
    if (identity)
        return text_format("%s.%s", text_or(prefix, "unnamed"),
                           digest(text_format("%s/%s", object_of(event), identity)));
    return text_format("%s.%" PRIx64 "%04x%.4s", text_or(prefix, "unnamed"), (uint64_t)now, events->serial++ & 0xFFFF,
                       digest(events->instance));
}

static const char *render(Events *events, const Event *event, const char *identity, Millis now)
{
    return tree_print(OBJ({"apiVersion", STR(event_kind.api_version)}, {"kind", STR(event_kind.name)},
                          {"metadata", OBJ({"name", STR(event_name(events, event, identity, now))})},
                          {"eventTime", STR(time_format_micros(now))}, {"type", STR(types[event->warning].type)},
                          {"reason", STR(text_shorten(event->reason, WORD_LIMIT))},
                          {"action", STR(text_shorten(text_or(event->action, event->reason), WORD_LIMIT))},
                          {"note", STR(text_shorten(event->note, NOTE_LIMIT))},
                          {"reportingController", STR("tidegate")}, {"reportingInstance", STR(events->instance)},
                          {"regarding", OBJ({"apiVersion", STR(event->kind->api_version)},
                                            {"kind", STR(event->kind->name)}, {"namespace", STR(event->namespace)},
                                            {"name", STR(event->name)}, {"uid", STR(event->uid)})}));
}

bool events_record_once(Events *events, const Event *event, const char *identity)
{
    if (!events)
        return true;
    ARENA_SCOPE();
    Millis now = events->outside->now(events->outside);
    uint64_t object_key = text_hash(object_of(event));
    uint64_t key =
        object_key * 31 + (identity ? text_hash(identity) : text_hash(event->reason) * 31 + text_hash(event->note));

    LOCKED(&events->lock);
    Mark *repeat = find_mark(events->repeats, REMEMBERED_EVENTS, key);
    if (time_left(repeat, key, now, REPEAT_WINDOW) > 0)
        return true;
    if (!spend_allowance(events, event->warning, object_key, now))
        return false;
    *repeat = (Mark){key, now + REPEAT_WINDOW};
    Queued *queued = heap_alloc(sizeof *queued);
    *queued = (Queued){
        .namespace = heap_copy(text_or(event->namespace, "default")),
        .json = heap_copy(render(events, event, identity, now)),
        .key = key,
    };
    STAILQ_INSERT_TAIL(&events->queue, queued, link);
    events->queued++;
    pthread_cond_signal(&events->wake);
    return true;
}

void events_record(Events *events, const Event *event)
{
    events_record_once(events, event, NULL);
}

/* NULL once it is time to stop and nothing is left. */
static Queued *dequeue(Events *events)
{
    LOCKED(&events->lock);

    while (events->queued == 0 && !events->stopping)
        pthread_cond_wait(&events->wake, &events->lock);
    Queued *first = STAILQ_FIRST(&events->queue);
    if (first) {
        STAILQ_REMOVE_HEAD(&events->queue, link);
        events->queued--;
    }
    return first;
}

/* Every try has the same name, so one that went through unseen is not doubled. */
static void send_event(Events *events, const Queued *queued)
{
    ARENA_SCOPE();
    const cJSON *object = RAW((Json){queued->json, strlen(queued->json)});
    ApiReply reply = {.outcome = API_UNKNOWN, .problem = "cancelled by shutdown"};

    for (int i = 0; i < SEND_TRIES && reply.outcome == API_UNKNOWN && !latch_wait(events->cancel, i * RETRY_PAUSE);
         i++) {
        Bounded api = bounded(events->outside, SEND_TIMEOUT, events->cancel);

        reply = api_create(&api.outside, &event_kind, queued->namespace, object);
    }
    if (reply.outcome == API_OK || reply.outcome == API_EXISTS) {
        events->told = API_OK;
        return;
    }
    metric_add(&dropped, LABELS("error"), 1);
    if (reply.outcome != events->told && !latch_is_set(events->cancel))
        log_warn("cannot record Events in %s: %s", queued->namespace, reply.problem);
    events->told = reply.outcome;

    /* Nobody saw this one, so the next like it is no repeat. */
    LOCKED(&events->lock);
    Mark *repeat = find_mark(events->repeats, REMEMBERED_EVENTS, queued->key);
    if (repeat->key == queued->key && reply.outcome == API_UNKNOWN)
        *repeat = (Mark){0};
}

static void *run(void *argument)
{
    Events *events = argument;

    for (Queued *queued; (queued = dequeue(events));) {
        send_event(events, queued);
        free(queued->namespace);
        free(queued->json);
        free(queued);
    }
    latch_set(events->drained);
    return NULL;
}

Events *events_start(Outside *outside, const char *instance)
{
    ARENA_SCOPE();
    Events *events = heap_alloc(sizeof *events);

    events->outside = outside;
    events->instance = heap_copy(text_shorten(text_or(instance, "tidegate"), WORD_LIMIT));
    events->drained = latch_new();
    events->cancel = latch_new();
    pthread_mutex_init(&events->lock, NULL);
    pthread_cond_init(&events->wake, NULL);
    STAILQ_INIT(&events->queue);
    events->thread = thread_spawn("events", run, events);
    return events;
}

void events_stop(Events *events)
{
    if (!events)
        return;
    {
        LOCKED(&events->lock);
        events->stopping = true;
        pthread_cond_signal(&events->wake);
    }
    latch_wait(events->drained, STOP_TIMEOUT);
    latch_set(events->cancel);
    pthread_join(events->thread, NULL);
    latch_free(events->drained);
    latch_free(events->cancel);
    pthread_cond_destroy(&events->wake);
    pthread_mutex_destroy(&events->lock);
    free(events->instance);
    free(events);
}

const char *events_path(const Meta *about, const char *field)
{
    return text_format("/api/v1/namespaces/%s/events?limit=50&fieldSelector=%s", url_escape(about->namespace),
                       url_escape(text_format("%s,involvedObject.uid=%s", field, about->uid)));
}

const char *latest_event_message(Json list)
{
    const char *message = NULL;
    Millis latest = 0;

    JSON_EACH (event, json_get(list, "items")) {
        Millis at = 0;

        time_parse(json_text(json_get(event.value, "lastTimestamp")), &at);
        if (at >= latest) {
            latest = at;
            message = json_text(json_get(event.value, "message"));
        }
    }
    return message;
}
