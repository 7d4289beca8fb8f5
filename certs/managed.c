#include "certs/managed.h"

#include <stdlib.h>
#include <string.h>

#include "base/encode.h"
#include "base/log.h"
#include "certs/x509.h"

static const Field name_only[] = {{NAMED("metadata"), .type = FIELD_STRUCT, .fields = meta_fields}, END_FIELDS};

const Kind configuration_kinds[CONFIGURATION_KINDS] = {
    {"admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "validatingwebhookconfigurations",
     .size = sizeof(Meta), .fields = name_only},
    {"admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", "mutatingwebhookconfigurations",
     .size = sizeof(Meta), .fields = name_only},
};

/* Each is absent if it does not exist. */
typedef struct Live {
    Json configurations[CONFIGURATION_KINDS], secret;
} Live;

static bool read_one(Managed *managed, const Kind *kind, const char *name, Json *out, Error *err)
{
    ApiReply reply = api_get(managed->outside, kind, kind->namespaced ? managed->options.namespace : NULL, name);
    if (reply.outcome == API_OK)
        *out = reply.body;
    else if (reply.outcome != API_NOT_FOUND)
        return failed(err, "cannot read the %s %s: %s", kind->name, name, reply.problem);
    return true;
}

/*
 * Not from a cache, and the Secret last. Every write is conditional on what was read, so a replica that is behind
 * cannot take away a CA that another has published since.
 */
static bool read_live(Managed *managed, Live *live, Error *err)
{
    for (size_t i = 0; i < CONFIGURATION_KINDS; i++)
        if (!read_one(managed, &configuration_kinds[i], managed->options.configuration, &live->configurations[i], err))
            return false;
    return read_one(managed, &secret_kind, managed->options.secret, &live->secret, err);
}

static const char *bundle_of(Json hook)
{
    return text_or(json_text(JSON_AT(hook, "clientConfig", "caBundle")), "");
}

/* Waits are measured here, not by times in the Secret, so that replicas need not agree on the clock. */
static Millis note_seen(Managed *managed, const char *seen)
{
    if (!text_equal(seen, managed->seen)) {
        free(managed->seen);
        managed->seen = heap_copy(seen);
        managed->seen_at = clock_steady();
    }
    return clock_steady() - managed->seen_at;
}

static RotationView look(Managed *managed, const Live *live)
{
    const Secret *secret = kind_decode(&secret_kind, live->secret);
    RotationView view = {
        .stored = stored_decode(secret->data),
        .served.authority = text_copy(managed->served_authority),
        .name = text_format("%s.%s.svc", managed->options.service, managed->options.namespace),
        .now = clock_wall(),
        .periods = managed->options.periods,
    };
    certs_current(managed->certs, &view.served.pair);

    Buf seen = {0};
    buf_add(&seen, tree_canonical(tree_from_pairs(secret->data)));
    for (size_t i = 0; i < CONFIGURATION_KINDS; i++) {
        JSON_EACH (hook, json_get(live->configurations[i], "webhooks")) {
            Buf bundle = {0};
            PUSH(view.bundles, x509_split(base64_decode(bundle_of(hook.value), &bundle) ? buf_text(&bundle) : ""));
            buf_format(&seen, " %s", bundle_of(hook.value));
        }
    }
    view.unchanged_for = note_seen(managed, digest(buf_text(&seen)));
    return view;
}

static cJSON *same_version_as(Json object)
{
    return OBJ({"resourceVersion", RAW(JSON_AT(object, "metadata", "resourceVersion"))});
}

/* Losing a race is no failure: the next step starts from the winner's write. */
static bool report_write(ApiReply reply, bool existed, const Kind *kind, const char *reason, Error *err)
{
    if (reply.outcome == API_OK)
        log_info("certificate: %s (wrote the %s)", reason, kind->name);
    else if (reply.outcome != API_CONFLICT && reply.outcome != (existed ? API_NOT_FOUND : API_EXISTS))
        return failed(err, "cannot write the %s: %s", kind->name, reply.problem);
    return true;
}

static bool store(Managed *managed, Json secret, const Stored *stored, const char *reason, Error *err)
{
    const ManagedOptions *options = &managed->options;
    bool exists = json_present(secret);
    cJSON *body = OBJ({"apiVersion", STR("v1")}, {"kind", STR("Secret")}, {"data", stored_encode(stored, exists)});
    tree_set(body, "metadata",
             exists ? same_version_as(secret)
                    : OBJ({"name", STR(options->secret)}, {"labels", OBJ({LABEL_NAME, STR("tidegate")})}));
    ApiReply reply = exists ? api_patch(managed->outside, &secret_kind, options->namespace, options->secret, body)
                            : api_create(managed->outside, &secret_kind, options->namespace, body);
    return report_write(reply, exists, &secret_kind, reason, err);
}

static bool publish(Managed *managed, const Kind *kind, Json configuration, const RotationStep *step, Error *err)
{
    const char *pem = texts_join(step->bundle, "");
    const char *bundle = base64_encode(pem, strlen(pem));
    cJSON *hooks = ARR(NULL);
    bool differs = false;
    JSON_EACH (hook, json_get(configuration, "webhooks")) {
        cJSON *edited = tree_from(hook.value);
        tree_set(tree_branch(edited, "clientConfig"), "caBundle", STR(bundle));
        tree_append(hooks, edited);
        differs |= !text_equal(bundle_of(hook.value), bundle);
    }
    if (!differs)
        return true;
    cJSON *patch = OBJ({"metadata", same_version_as(configuration)}, {"webhooks", hooks});
    ApiReply reply = api_patch(managed->outside, kind, NULL, managed->options.configuration, patch);
    return report_write(reply, true, kind, step->reason, err);
}

static bool serve(Managed *managed, Issued issued, Error *err)
{
    if (!certs_set(managed->certs, issued.pair, err))
        return false;
    free(managed->served_authority);
    managed->served_authority = heap_copy(issued.authority);
    return true;
}

bool managed_step(Managed *managed, Millis *wait, Error *err)
{
    Live live = {0};
    if (!read_live(managed, &live, err))
        return false;
    RotationView view = look(managed, &live);
    RotationStep step = rotation_plan(&view);
    *wait = step.wait;
    log_debug("certificate: %s", step.reason);

    switch (step.action) {
    case ROTATION_STORE: {
        Stored stored = rotation_issue(&view, &step);
        return store(managed, live.secret, &stored, step.reason, err);
    }
    case ROTATION_PUBLISH:
        for (size_t i = 0; i < CONFIGURATION_KINDS; i++)
            if (!publish(managed, &configuration_kinds[i], live.configurations[i], &step, err))
                return false;
        return true;
    case ROTATION_SERVE:
        return serve(managed, view.stored.current, err);
    case ROTATION_WAIT:
        break;
    }
    return true;
}

void managed_clear(Managed *managed)
{
    free(managed->served_authority);
    free(managed->seen);
}
