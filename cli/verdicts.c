#include "cli/verdicts.h"

#include <string.h>

#include "api/crds.h"
#include "base/encode.h"
#include "cli/input/dry_run.h"
#include "cli/input/live_placement.h"
#include "cli/input/running.h"
#include "cli/input/seen_backups.h"
#include "cli/input/surroundings.h"
#include "cli/terminal/terminal.h"
#include "webhook/facts/gather.h"

/* What all the manifests of one run share. */
typedef struct Sitting {
    const Court *court;
    Arena *arena; /* the caller's. Each manifest is judged in one of its own */
    Schemas schemas;
    Index *old;
    SeenBackups *backups;
    Surroundings around;
} Sitting;

const char *check_field_manager(const char *text)
{
    return flag_matches("^[[:print:]]{1,128}$", text) ? NULL : "must be at most 128 printable characters";
}

/* Kinds of the core group are judged when they are evicted or deleted, never when they are applied. */
static const Kind *judged_kind(const Manifest *manifest)
{
    for (Subject subject = 0; subject < SUBJECT_COUNT; subject++)
        if (strchr(subject_kinds[subject]->api_version, '/') && manifest_is(manifest, subject_kinds[subject]))
            return subject_kinds[subject];
    return NULL;
}

#define ANY_NAMESPACE "*"

static const char *namespace_of(const Court *court, const Manifest *manifest)
{
    return text_or(manifest_meta(manifest, "namespace"), court->call->namespace);
}

static const char *old_key(const Kind *kind, const Manifest *manifest, const char *namespace)
{
    return text_format("%s/%s/%s", kind->name, text_or(namespace, ""), text_or(manifest_meta(manifest, "name"), ""));
}

/* Walking a whole schema would be nine tenths of the work for each manifest. NOLINTNEXTLINE(misc-no-recursion) */
static cJSON *only_defaults(Json schema)
{
    cJSON *properties = cJSON_CreateObject();

    JSON_EACH (property, json_get(schema, "properties"))
        tree_set(properties, json_text(property.key), only_defaults(property.value));
    return tree_unless_empty(
        OBJ({"default", RAW(json_get(schema, "default"))}, {"properties", tree_unless_empty(properties)}));
}

static Sitting sitting_of(const Court *court)
{
    Sitting sitting = {court,       arena_current(),    shipped_schemas(),
                       index_new(), seen_backups_new(), surroundings_of(court->call->outside)};

    EACH (each, sitting.schemas)
        each->schema = tree_json(only_defaults(each->schema));
    EACH (old, court->old) {
        const Kind *kind = judged_kind(old);

        if (!kind)
            continue;
        index_add(sitting.old, old_key(kind, old, namespace_of(court, old)), old);
        index_add(sitting.old, old_key(kind, old, ANY_NAMESPACE), old);
        if (kind == &backup_kind)
            see_backup(sitting.backups, old->object, namespace_of(court, old));
    }
    return sitting;
}

/* A manifest with no namespace goes wherever it is applied, so it matches any. The same namespace wins. */
static const Manifest *old_manifest(const Sitting *sitting, const Kind *kind, const Judged *judged)
{
    Filed same = index_all(sitting->old, old_key(kind, judged->manifest, judged->namespace));

    return same.count
               ? same.items[0]
               : index_last(sitting->old, old_key(kind, judged->manifest, judged->namespace ? NULL : ANY_NAMESPACE));
}

static void apply_to_old(const Sitting *sitting, const Kind *kind, Judged *judged)
{
    const Manifest *old = old_manifest(sitting, kind, judged);

    if (!old)
        return;
    judged->stored = with_schema_defaults(schema_of(sitting->schemas, kind->name), old->object);
    if (sitting->court->assume_running && kind == &cluster_kind)
        judged->stored = cluster_assumed_running(judged->stored);
    judged->namespace = text_or(judged->namespace, manifest_meta(old, "namespace"));
    judged->applied = manifest_replacing(judged->manifest, judged->stored);
}

static bool apply_to_live(const Court *court, const Kind *kind, Judged *judged, Json *refusal, Error *err)
{
    const char *name = manifest_meta(judged->manifest, "name");

    if (!name)
        return true;
    ApiReply reply = api_get(court->call->outside, kind, judged->namespace, name);
    if (reply.outcome != API_OK)
        return reply.outcome == API_NOT_FOUND ||
               failed(err, "cannot read %s %s/%s: %s", kind->name, judged->namespace, name, reply.problem);
    Applier applier = applier_of(judged->manifest->object, reply.body, court->field_manager);
    DryRun run = dry_run(court->call->outside, kind, &applier, reply.body);

    judged->stored = reply.body;
    judged->applied = run.applied;
    judged->notes = run.notes;
    *refusal = run.refusal;
    return true;
}

static bool gather_options(const Sitting *sitting, const Kind *kind, const Judged *judged, WebhookOptions *out,
                           Error *err)
{
    const Court *court = sitting->court;
    const char *name = manifest_meta(judged->manifest, "name");

    *out = (WebhookOptions){.policy = court->policy, .reconciled = court->reconciled};
    return !court->live || !name || add_surroundings(&sitting->around, kind, judged->namespace, name, out, err);
}

/* False if no rule is about it. */
static bool give_verdict(const Sitting *sitting, const WebhookOptions *options, const Kind *kind, Judged *judged)
{
    const Court *court = sitting->court;
    Review review = {.operation = judged->stored.at ? "UPDATE" : "CREATE",
                     .group = text_slice(kind->api_version, strcspn(kind->api_version, "/")),
                     .resource = kind->plural,
                     .namespace = text_or(judged->namespace, "default"),
                     .name = manifest_meta(judged->manifest, "name"),
                     .dry_run = true,
                     .object = judged->applied,
                     .old_object = judged->stored};
    Change change;

    if (!gather_change(options, &review, &change))
        return false;
    change.facts.manifest = judged->manifest->object;
    if (kind == &backup_kind)
        add_rivals(sitting->backups, change.after.backup, &change.facts.backups);
    if (court->live)
        add_live_placement(court->call->outside, &change);
    judged->verdict = judge(&change);
    return true;
}

/* A copy in the current arena. */
static Judged kept(Judged judged, bool with_objects)
{
    judged.namespace = text_copy(judged.namespace);
    judged.stored = with_objects && judged.stored.at ? json_keep(judged.stored) : (Json){0};
    judged.applied = with_objects ? json_keep(judged.applied) : (Json){0};
    judged.verdict.way_through = text_copy(judged.verdict.way_through);
    UNSHARE(judged.notes);
    EACH (note, judged.notes)
        *note = text_copy(*note);
    UNSHARE(judged.verdict.findings);
    EACH (finding, judged.verdict.findings) {
        finding->field = text_copy(finding->field);
        finding->message = text_copy(finding->message);
        finding->fix = text_copy(finding->fix);
    }
    return judged;
}

static bool judge_manifest(const Sitting *sitting, const Manifest *manifest, Verdicts *out, Error *err)
{
    ARENA_SCOPE();
    const Court *court = sitting->court;
    const Kind *kind = judged_kind(manifest);
    Judged judged = {manifest, namespace_of(court, manifest), .applied = manifest->object};
    Json refusal = {0};
    WebhookOptions options;

    if (!kind)
        return true;
    if (!court->live)
        apply_to_old(sitting, kind, &judged);
    else if (!apply_to_live(court, kind, &judged, &refusal, err))
        return false;
    judged.applied = with_schema_defaults(schema_of(sitting->schemas, kind->name), judged.applied);
    if (!gather_options(sitting, kind, &judged, &options, err))
        return false;
    if (!give_verdict(sitting, &options, kind, &judged))
        return true;
    add_refusal(refusal, &court->policy, &judged.verdict);

    ARENA_USE(sitting->arena);
    const Judged *result = PUSH(*out, kept(judged, court->live));
    if (kind == &backup_kind && judged.verdict.allowed)
        see_backup(sitting->backups, json_keep(judged.applied), result->namespace);
    return true;
}

bool judge_manifests(const Court *court, Manifests manifests, Verdicts *out, Error *err)
{
    Sitting sitting = sitting_of(court);

    EACH (manifest, manifests)
        if (!judge_manifest(&sitting, manifest, out, err))
            return false;
    return true;
}

bool judge_edit(Invocation *call, Json live, Json edited, Judged *out, Error *err)
{
    Court court = {call, .live = true};
    Sitting sitting = sitting_of(&court);
    Manifest *manifest = NEW(Manifest);
    WebhookOptions options;

    manifest->object = edited;
    *out = (Judged){manifest, json_text(JSON_AT(live, "metadata", "namespace")), .stored = live, .applied = edited};
    return gather_options(&sitting, &cluster_kind, out, &options, err) &&
           (give_verdict(&sitting, &options, &cluster_kind, out) ||
            failed(err, "the edit cannot be read as a TidbCluster"));
}

bool verdicts_allow(Verdicts verdicts)
{
    EACH (judged, verdicts)
        if (!judged->verdict.allowed)
            return false;
    return true;
}

static const char *kind_name(const Judged *judged)
{
    return json_text(json_get(judged->manifest->object, "kind"));
}

static const char *place_text(const Manifest *manifest, const char *field)
{
    if (!manifest->path)
        return "";
    return text_format("%s: ", painted(BOLD, text_format("%s:%zu", manifest->path, manifest_line(manifest, field))));
}

const char *verdict_text(const Judged *judged)
{
    const Manifest *manifest = judged->manifest;
    Buf text = {0};

    EACH (finding, judged->verdict.findings)
        buf_format(&text, "%s%s: %s\n", place_text(manifest, finding->field),
                   painted(finding->level == LEVEL_DENY ? RED : YELLOW, level_name(finding->level)),
                   painted(PLAIN, finding_text(finding)));
    if (!judged->verdict.allowed)
        buf_format(&text, "%s %s is refused. %s\n", kind_name(judged), painted(PLAIN, manifest_meta(manifest, "name")),
                   painted(PLAIN, judged->verdict.way_through));
    return buf_text(&text);
}

void add_findings_json(cJSON *findings, const Judged *judged)
{
    const Manifest *manifest = judged->manifest;

    EACH (finding, judged->verdict.findings)
        tree_append(findings, OBJ({"rule", STR(finding->rule->id)}, {"level", STR(level_name(finding->level))},
                                  {"field", STR(finding->field)}, {"message", STR(finding->message)},
                                  {"fix", STR(finding->fix)}, {"file", STR(manifest->path)},
                                  {"line", manifest->path ? UINT(manifest_line(manifest, finding->field)) : NULL},
                                  {"kind", STR(kind_name(judged))}, {"name", STR(manifest_meta(manifest, "name"))}));
}

static cJSON *sarif_level(Level level)
{
    return STR(level == LEVEL_DENY ? "error" : "warning");
}

static const char *uri_of(const char *path)
{
    Texts parts = text_split(text_or(text_after(path, "./"), path), '/');

    EACH (part, parts)
        *part = url_escape(*part);
    return text_format("%s%s", *path == '/' ? "file:///" : "", texts_join(parts, "/"));
}

cJSON *verdicts_sarif(Verdicts verdicts)
{
    cJSON *described = cJSON_CreateArray(), *results = cJSON_CreateArray();

    EACH_RULE (rule)
        tree_append(described, OBJ({"id", STR(rule->id)}, {"shortDescription", OBJ({"text", STR(rule->summary)})},
                                   {"help", OBJ({"text", STR(rule->fix)})},
                                   {"defaultConfiguration", OBJ({"level", sarif_level(rule->level)})}));
    EACH (judged, verdicts) {
        EACH (finding, judged->verdict.findings) {
            cJSON *place = OBJ({"artifactLocation", OBJ({"uri", STR(uri_of(judged->manifest->path))})},
                               {"region", OBJ({"startLine", UINT(manifest_line(judged->manifest, finding->field))})});

            tree_append(results, OBJ({"ruleId", STR(finding->rule->id)}, {"level", sarif_level(finding->level)},
                                     {"message", OBJ({"text", STR(finding_text(finding))})},
                                     {"locations", ARR(OBJ({"physicalLocation", place}))}));
        }
    }
    cJSON *driver = OBJ({"name", STR("tidegate")}, {"version", STR(TIDEGATE_VERSION)}, {"rules", described});
    return OBJ({"$schema", STR("https://json.schemastore.org/sarif-2.1.0.json")}, {"version", STR("2.1.0")},
               {"runs", ARR(OBJ({"tool", OBJ({"driver", driver})}, {"results", results}))});
}
