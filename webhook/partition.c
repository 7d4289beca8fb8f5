#include "webhook/partition.h"

#include "base/log.h"
#include "webhook/record.h"

/*
 * Once the revisions are equal the rollout is over, and TiDB Operator parks the partition on top for the next. With a
 * new template it must start there too, or Kubernetes would restart the upgraded Pods undrained.
 *
 * A canary needs no case of its own. TiDB Operator's webhook, which enforces it, has accepted the old partition; and
 * where that webhook is off, TiDB Operator ignores the annotation.
 */
static bool raises_midway(const StatefulSet *before, const StatefulSet *after)
{
    const SetStatus *status = &before->status;

    return before->partition.set && after->partition.set && after->partition.value > before->partition.value &&
           !text_empty(status->current_revision) && !text_empty(status->update_revision) &&
           !text_equal(status->current_revision, status->update_revision) &&
           json_same(before->template, after->template);
}

cJSON *keep_partition(const WebhookOptions *options, const Review *review)
{
    const StatefulSet *before = kind_decode(&stateful_set_kind, review->old_object);
    const StatefulSet *after = kind_decode(&stateful_set_kind, review->object);
    const Meta *meta = &before->meta;
    ComponentId id;

    if (policy_setting(&options->policy, "partition-raised") == SET_OFF || !component_of(meta, &id) ||
        !raises_midway(before, after))
        return NULL;
    const char *note = text_format(
        "[partition-raised] %s: kept the partition at %lld instead of %lld, so that no upgraded Pod can go back.",
        request_phrase(review, &stateful_set_kind, meta), (long long)before->partition.value,
        (long long)after->partition.value);

    log_info("%s", note);
    if (!review->dry_run)
        events_record_once(options->events,
                           &(Event){&stateful_set_kind, meta->namespace, meta->name, meta->uid,
                                    .reason = "PartitionKept", .action = "Patch", .note = note},
                           note);

    /*
     * The last-applied annotation stays as TiDB Operator wrote it. That operator goes on from the live
     * partition, and compares only its own wishes with the annotation: a corrected one would make it repeat this write
     * on every pass.
     */
    return ARR(OBJ({"op", STR("replace")}, {"path", STR("/spec/updateStrategy/rollingUpdate/partition")},
                   {"value", INT(before->partition.value)}));
}
