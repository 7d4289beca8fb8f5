/* The API server's verbs, over an Outside. */
#pragma once

#include "base/json/tree.h"
#include "kube/objects.h"
#include "kube/outside.h"

typedef enum ApiOutcome {
    API_OK,
    API_NOT_FOUND,
    API_EXISTS,    /* 409 AlreadyExists */
    API_CONFLICT,  /* any other 409: read again and plan again */
    API_EXPIRED,   /* 410 */
    API_FORBIDDEN, /* 403: the caller lacks the right */
    API_INVALID,   /* any other 4xx: the request or its credentials are at fault */
    API_UNKNOWN,   /* no reply, a 4xx that asks for another try, or 5xx: a write may have happened */
} ApiOutcome;

typedef struct ApiReply {
    ApiOutcome outcome;
    Json body;           /* the object, when API_OK */
    const char *problem; /* otherwise a sentence, with the server's own message */
} ApiReply;

/* Interprets a call that has ended. */
ApiReply api_reply(const HttpCall *call);

ApiReply api_get(Outside *outside, const Kind *kind, const char *namespace, const char *name);
ApiReply api_create(Outside *outside, const Kind *kind, const char *namespace, const cJSON *object);
ApiReply api_replace(Outside *outside, const Kind *kind, const char *namespace, const char *name, const cJSON *object);

/* A JSON merge patch. Put metadata.resourceVersion or metadata.uid in it to make it conditional. */
ApiReply api_patch(Outside *outside, const Kind *kind, const char *namespace, const char *name, const cJSON *patch);

/* The same, for a kind that has a status subresource. */
ApiReply api_patch_status(Outside *outside, const Kind *kind, const char *namespace, const char *name,
                          const cJSON *patch);

typedef struct DeleteOptions {
    const char *uid, *resource_version; /* preconditions */
    const char *propagation;            /* Orphan or Foreground; NULL for the default */
} DeleteOptions;

ApiReply api_delete(Outside *outside, const Kind *kind, const char *namespace, const char *name, DeleteOptions options);

/* Each may be NULL. The server applies the two selectors. It has none for a part of a name, so that is done here. */
typedef struct ListFilter {
    const char *labels, *fields, *name_part;
} ListFilter;

/* A consistent list, page by page, decoded into the current arena. The reply has no body. `selector` may be NULL. */
ApiReply api_list(Outside *outside, const Kind *kind, const char *namespace, const char *selector, Objects *out);
ApiReply api_list_where(Outside *outside, const Kind *kind, const char *namespace, ListFilter filter, Objects *out);
