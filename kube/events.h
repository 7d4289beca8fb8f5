/* Events. They are best effort: recording never blocks, and repeats and floods are dropped. */
#pragma once

#include "kube/objects.h"
#include "kube/outside.h"

typedef struct Event {
    const Kind *kind; /* of the object it is about */
    const char *namespace, *name, *uid;
    bool warning;
    const char *reason, *action, *note;
} Event;

typedef struct Events Events;

/* `instance` names this process: the Pod. */
Events *events_start(Outside *outside, const char *instance);
void events_record(Events *events, const Event *event); /* copies it; `events` may be NULL */

/*
 * The same, but the object and `identity` say what counts as a repeat, and give the Event its name. The API server
 * then holds one, however many replicas record it. False if it was dropped in a flood, and is worth another try.
 */
bool events_record_once(Events *events, const Event *event, const char *identity);

/* Sends what is queued, within a short deadline, and frees it. Takes NULL. */
void events_stop(Events *events);

/* Reading other people's: the path of the Events about an object that match `field`, and the last one's message. */
const char *events_path(const Meta *about, const char *field);
const char *latest_event_message(Json list);
