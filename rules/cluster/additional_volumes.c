/* Sizes inside additionalVolumes, which no operator manages. */
#include <stdlib.h>
#include <string.h>

#include "rules/facts/edits.h"

#define EPHEMERAL_RESOURCES "ephemeral.volumeClaimTemplate.spec.resources"

/* Every place where a Pod's volume has a size. */
static const struct SizeField {
    const char *path;
    size_t offset;
} size_fields[] = {
    {EPHEMERAL_RESOURCES ".requests.storage", offsetof(PodVolume, ephemeral_size)},
    {EPHEMERAL_RESOURCES ".limits.storage", offsetof(PodVolume, ephemeral_limit)},
    {"emptyDir.sizeLimit", offsetof(PodVolume, size_limit)},
};

static Quantity size_at(const PodVolume *volume, const struct SizeField *field)
{
    return *(const Quantity *)((const char *)volume + field->offset);
}

/* A volume of another type is another volume, whatever it is called. */
static bool same_type(const PodVolume *a, const PodVolume *b)
{
    return a->ephemeral == b->ephemeral && a->empty_dir == b->empty_dir;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(text_or(((const PodVolume *)a)->name, ""), text_or(((const PodVolume *)b)->name, ""));
}

static PodVolumes sorted_by_name(PodVolumes volumes)
{
    PodVolumes sorted = {0};

    EACH (volume, volumes)
        PUSH(sorted, *volume);
    SORT(sorted, compare_names);
    return sorted;
}

static const PodVolume *counterpart(PodVolumes sorted, const PodVolume *volume)
{
    const PodVolume *found =
        sorted.count > 0 ? bsearch(volume, sorted.items, sorted.count, sizeof *volume, compare_names) : NULL;

    return found && same_type(found, volume) ? found : NULL;
}

/* Volumes as they exist or are wanted elsewhere, each list sorted. Going back to such a size is a repair. */
typedef LIST(PodVolumes) Precedents;

static Precedents running_volumes(const Facts *facts, ComponentId id)
{
    Objects pods = facts_pods(facts, id);
    Precedents precedents = {0};

    EACH (pod, pods)
        PUSH(precedents, sorted_by_name(((const Pod *)*pod)->spec.volumes));
    return precedents;
}

static bool has_precedent(Precedents precedents, const PodVolume *volume, const struct SizeField *field)
{
    EACH (volumes, precedents) {
        const PodVolume *other = counterpart(*volumes, volume);

        if (other && quantity_compare(size_at(other, field), size_at(volume, field)) == 0)
            return true;
    }
    return false;
}

static void check_sizes(Report *out, const char *list, PodVolumes before, PodVolumes after, Precedents precedents)
{
    PodVolumes sorted = sorted_by_name(before);

    EACH (volume, after) {
        const PodVolume *old = counterpart(sorted, volume);

        for (const struct SizeField *field = size_fields; old && field < size_fields + COUNT(size_fields); field++) {
            Quantity was = size_at(old, field), now = size_at(volume, field);

            if (quantity_compare(was, now) != 0 && !has_precedent(precedents, volume, field))
                report(out, text_format("%s[%td].%s", list, volume - after.items, field->path),
                       "cannot change the size of additional volume \"%s\" from %s to %s.",
                       text_shorten(volume->name, 64), text_or(was.text, "none"), text_or(now.text, "none"));
        }
    }
}

static PodVolumes section_volumes(const Section *section)
{
    PodVolumes volumes = {0};

    JSON_EACH (item, json_get(section->json, "additionalVolumes"))
        if (volumes.count < ADDITIONAL_VOLUME_LIMIT)
            decode(item.value, pod_volume_fields, PUSH(volumes, (PodVolume){0}), NULL);
    return volumes;
}

static void check_section(const Change *change, const Section *section, PodVolumes volumes, Report *out)
{
    Sections before = cluster_sections(change->before.cluster);
    Precedents precedents = {0};
    ComponentId id;

    if (component_named(section->name, &id)) {
        const StatefulSet *set = facts_set(&change->facts, id);

        precedents = running_volumes(&change->facts, id);
        if (set)
            PUSH(precedents, sorted_by_name(set->pod.volumes));
    }
    EACH (old, before)
        if (text_equal(old->name, section->name))
            check_sizes(out, text_format("%s.additionalVolumes", section->path), section_volumes(old), volumes,
                        precedents);
}

static void cluster_volume_resized(const Change *change, Report *out)
{
    if (!change->before.cluster || !may_add_to_pods(change->after.cluster))
        return;
    Sections sections = cluster_sections(change->after.cluster);
    EACH (section, sections) {
        PodVolumes volumes = section_volumes(section);

        if (volumes.count > 0)
            check_section(change, section, volumes, out);
    }
}

/* The volumes that an operator adds by itself have no size, so any that has one is additional. */
static void set_volume_resized(const Change *change, Report *out)
{
    const StatefulSet *before = change->before.set, *after = change->after.set;
    const TidbCluster *cluster = change->facts.cluster;
    Precedents precedents = {0};
    ComponentId id;

    if (!before || !text_equal(pairs_get(before->meta.labels, LABEL_MANAGED_BY), APP_MANAGER))
        return;
    if (component_of(&before->meta, &id)) {
        precedents = running_volumes(&change->facts, id);
        if (cluster)
            PUSH(precedents, sorted_by_name(cluster->spec.component[id].additional_volumes));
    }
    check_sizes(out, "spec.template.spec.volumes", before->pod.volumes, after->pod.volumes, precedents);
}

static const Rule rules[] = {
    {
        .id = "additional-volume-resized",
        .level = LEVEL_DENY,
        .summary = "The size inside an additionalVolumes entry changes.",
        .fix = "Nothing resizes such a volume: every Pod would restart on an empty one. "
               "Keep the size, or add a volume under a new name.",
        .check = {[ON_CLUSTER] = cluster_volume_resized, [ON_SET] = set_volume_resized},
    },
};

const RuleTable additional_volume_rules = {rules, COUNT(rules)};
