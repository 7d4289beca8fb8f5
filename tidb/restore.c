#include "tidb/restore.h"

// clang-format off
static const Field restore_fields[] = {
    STRUCT("metadata", meta_fields, Restore, meta),
    WITHIN("spec",
           SOURCE(Restore, spec),
           FIELD("restoreMode", TEXT, Restore, mode),
           WITHIN("br",
                  FIELD("cluster", TEXT, Restore, cluster),
                  FIELD("clusterNamespace", TEXT, Restore, cluster_namespace)),
           EMBED(storage_fields, Restore, storage)),
    END_FIELDS,
};
// clang-format on

const Kind restore_kind = {
    .api_version = "pingcap.com/v1alpha1",
    .name = "Restore",
    .plural = "restores",
    .namespaced = true,
    .size = sizeof(Restore),
    .fields = restore_fields,
    .faults_offset = offsetof(Restore, faults),
};

bool restore_from_volumes(const Restore *restore)
{
    return text_equal(restore->mode, "volume-snapshot");
}

const char *restore_target_namespace(const Restore *restore)
{
    return text_or(restore->cluster_namespace, restore->meta.namespace);
}

bool restore_same_source(const Restore *a, const Restore *b)
{
    const S3Location *here = &a->storage.s3, *there = &b->storage.s3;

    return text_equal(a->mode, b->mode) && text_equal(storage_member(&a->storage), storage_member(&b->storage)) &&
           text_equal(here->endpoint, there->endpoint) && text_equal(here->bucket, there->bucket) &&
           text_equal(here->prefix, there->prefix);
}
