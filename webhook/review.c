#include "webhook/review.h"

#include <string.h>

#include "base/encode.h"

#define REVIEW_VERSION "admission.k8s.io/v1"
#define REVIEW_KIND "AdmissionReview"

enum { UID_LIMIT = 128, HTTP_UNPROCESSABLE = 422, HTTP_TOO_MANY_REQUESTS = 429 };

typedef struct Envelope {
    const char *version, *kind;
    bool has_request;
    Review review;
} Envelope;

static const char *borrow_object(Json value, void *out)
{
    if (json_type(value) != JSON_OBJECT)
        return text_format("must be a map, not %s", json_type_name(json_type(value)));
    *(Json *)out = value;
    return NULL;
}

// clang-format off
static const Field request_fields[] = {
    FIELD("uid", TEXT, Review, uid),
    FIELD("operation", TEXT, Review, operation),
    WITHIN("userInfo", FIELD("username", TEXT, Review, user)),
    WITHIN("resource", FIELD("group", TEXT, Review, group), FIELD("resource", TEXT, Review, resource)),
    FIELD("subResource", TEXT, Review, subresource),
    FIELD("namespace", TEXT, Review, namespace),
    FIELD("name", TEXT, Review, name),
    FIELD("dryRun", BOOL, Review, dry_run),
    WITHIN("options", FIELD("propagationPolicy", TEXT, Review, propagation)),
    CUSTOM("object", borrow_object, Review, object),
    CUSTOM("oldObject", borrow_object, Review, old_object),
    END_FIELDS,
};

static const Field envelope_fields[] = {
    FIELD("apiVersion", TEXT, Envelope, version),
    FIELD("kind", TEXT, Envelope, kind),
    WITHIN("request", PRESENT(Envelope, has_request), EMBED(request_fields, Envelope, review)),
    END_FIELDS,
};
// clang-format on

static const char *envelope_fault(const Envelope *envelope)
{
    const Review *review = &envelope->review;
    bool update = text_equal(review->operation, "UPDATE");

    if (!text_equal(envelope->kind, REVIEW_KIND))
        return "kind must be " REVIEW_KIND;
    if (!text_equal(envelope->version, REVIEW_VERSION))
        return "apiVersion must be " REVIEW_VERSION;
    if (!envelope->has_request)
        return "request is missing";
    if (text_empty(review->uid) || strlen(review->uid) > UID_LIMIT)
        return "request.uid is missing or too long";
    if (text_empty(review->operation))
        return "request.operation is missing";
    if (text_empty(review->resource))
        return "request.resource.resource is missing";
    if ((update || text_equal(review->operation, "CREATE")) && !review->object.at)
        return "request.object is missing";
    return update && !review->old_object.at ? "request.oldObject is missing" : NULL;
}

bool review_decode(const char *body, size_t size, Json known, Review *out, Error *err)
{
    Envelope envelope = {0};
    Json json;

    USE_LANDMARKS(&envelope.review.landmarks);
    if (!json_check_and_mark(body, size, known, &json, &envelope.review.landmarks, err) ||
        !decode_or_fail(json, envelope_fields, &envelope, err))
        return failed_in(err, "the body is not an " REVIEW_KIND);
    const char *fault = envelope_fault(&envelope);
    if (fault)
        return failed(err, "the body is not an " REVIEW_KIND ": %s", fault);
    *out = envelope.review;
    return true;
}

static const char *envelope_for(cJSON *response)
{
    return tree_print(OBJ({"apiVersion", STR(REVIEW_VERSION)}, {"kind", STR(REVIEW_KIND)}, {"response", response}));
}

/* With reason Invalid, kubectl prints the causes and not the rejected patch; other clients print the message. */
static cJSON *refusal(const Verdict *verdict, const char *kind, const char *name, bool evicts)
{
    const Finding *last = NULL;
    cJSON *causes = cJSON_CreateArray();
    Texts lines = {0};

    EACH (finding, verdict->findings)
        if (finding->level == LEVEL_DENY)
            last = finding;
    EACH (finding, verdict->findings) {
        if (finding->level != LEVEL_DENY)
            continue;
        const char *line = finding_text(finding);
        if (finding == last)
            line = text_format("%s\n%s", line, verdict->way_through);
        PUSH(lines, line);
        tree_append(causes, OBJ({"reason", STR("FieldValueForbidden")}, {"field", STR(finding->field)},
                                {"message", STR(line + strlen(finding->field) + strlen(": "))}));
    }
    /* A drain retries this code, and gives up on any other. */
    if (evicts)
        return OBJ({"status", STR("Failure")}, {"code", INT(HTTP_TOO_MANY_REQUESTS)},
                   {"reason", STR("TooManyRequests")}, {"message", STR(texts_join(lines, "\n"))});
    return OBJ({"status", STR("Failure")}, {"code", INT(HTTP_UNPROCESSABLE)}, {"reason", STR("Invalid")},
               {"message", STR(texts_join(lines, "\n"))},
               {"details", OBJ({"kind", STR(kind)}, {"name", STR(name)}, {"causes", causes})});
}

const char *review_answer(const Review *review, const Verdict *verdict, const char *kind, const char *name)
{
    cJSON *warnings = cJSON_CreateArray();

    EACH (finding, verdict->findings)
        if (finding->level == LEVEL_WARN)
            tree_append(warnings, STR(finding_text(finding)));
    return envelope_for(OBJ(
        {"uid", STR(review->uid)}, {"allowed", BOOL(verdict->allowed)},
        {"status", verdict->allowed ? NULL : refusal(verdict, kind, name, text_equal(review->subresource, "eviction"))},
        {"warnings", tree_unless_empty(warnings)}));
}

const char *review_admit(const Review *review, const cJSON *patch)
{
    const char *text = patch ? tree_print(patch) : NULL;

    return envelope_for(OBJ({"uid", STR(review->uid)}, {"allowed", BOOL(true)},
                            {"patchType", text ? STR("JSONPatch") : NULL},
                            {"patch", text ? STR(base64_encode(text, strlen(text))) : NULL}));
}
