/* The properties of what other programs leave or print. Each input takes the way that the real one does. */
#include <math.h>
#include <stdlib.h>

#include "backup/job.h"
#include "cli/flags.h"
#include "kube/credentials.h"
#include "tests/fuzz/targets.h"
#include "tests/support/mock.h"
#include "tidb/identity.h"
#include "webhook/cpus.h"

/* The seeds hold it wherever a secret may stand. */
#define SECRET "hunter2"

static JobReport report_after(int exit_code, const char *message)
{
    static const Settings settings = DEFAULT_SETTINGS;
    Json backup = json_literal("{'metadata':{'uid':'u'},'spec':{'azblob':{'sasToken':'" SECRET "'}}}");
    Json job = json_literal("{'metadata':{'name':'j','uid':'j1','annotations':{'" ANNOTATION_RUN "':'u'}}}");
    Pod *pod = kind_decode(&pod_kind,
                           json_literal("{'metadata':{'name':'p','ownerReferences':[{'uid':'j1','controller':true}]},"
                                        "'status':{'containerStatuses':[{'name':'backup','state':{'terminated':"
                                        "{'exitCode':%d}}}]}}",
                                        exit_code));
    TaskView view = view_of(&backup_kind, kind_decode(&backup_kind, backup), &settings, DAY);
    BatchJob *once = kind_decode(&job_kind, job);

    once->backoff_limit = 0;
    pod->containers.items[0].exit_message = message;
    PUSH(view.jobs, once);
    PUSH(view.job_pods, pod);
    return run_job(task_plan_new(&view), &(JobOrder){"j"}, true);
}

/* No report overrules the exit code. */
void job_report_holds(const char *text, size_t size)
{
    JobReport good = report_after(0, text), bad = report_after(1, text);
    const char *lines = text_format("\n%s\n", texts_join(text_split(text, '\n'), "\n"));

    assert_int_equal(good.state, JOB_SUCCEEDED);
    assert_int_equal(good.reported, text_contains(lines, "\nexit="));
    EACH (result, good.results)
        assert_contains(lines, text_format("\n%s=%s\n", result->key, result->value));
    assert_int_equal(bad.state, text_contains(lines, "\nstopped=") ? JOB_DIED : JOB_FAILED);
    assert_lacks(bad.message, SECRET);
}

/* As a grant and as a refusal, from a server on loopback. */
void token_reply_holds(const char *text, size_t size)
{
    Mock *service = mock_start();
    const AwsEnvironment environment = {
        .role = "r", .token_file = scratch_file("token", SECRET), .sts_endpoint = mock_url(service, "/")};
    S3Keys keys;
    Millis expires;
    Error err;

    mock_reply(service, .body = text);
    mock_reply(service, .status = 403, .body = text);
    if (aws_keys(&environment, MINUTE, &keys, &expires, &err))
        assert_true(!text_empty(keys.access_key) && !text_empty(keys.secret_key) && expires > 0);
    else
        assert_lacks(err.message, SECRET);
    assert_false(aws_keys(&environment, MINUTE, &keys, &expires, &err));
    assert_lacks(err.message, SECRET);
}

/* The plugin is `cat`. */
void plugin_output_holds(const char *text, size_t size)
{
    Access access = {"https://a.test",
                     .plugin = {.present = true, .command = "cat", .api_version = "client.authentication.k8s.io/v1"}};
    Credentials credentials;
    Error err;

    PUSH(access.plugin.arguments, scratch_file("output", "%s", text));
    if (!credentials_read(&access, NULL, &credentials, &err)) {
        assert_contains(err.message, "credential plugin cat");
        assert_lacks(err.message, SECRET);
        return;
    }
    assert_int_equal(text_empty(credentials.certificate), text_empty(credentials.key));
    assert_true(credentials.authorization
                    ? flag_matches("^Authorization: Bearer [!-~][ -~]*$", credentials.authorization)
                    : !text_empty(credentials.key));
}

/* The input is cpu.max. Its two words are also the two files of version 1. */
void cgroup_holds(const char *text, size_t size)
{
    const char *space = strchrnul(text, ' ');

    scratch_file("2/cpu.max", "%s", text);
    scratch_file("1/cpu/cpu.cfs_quota_us", "%.*s", (int)(space - text), text);
    scratch_file("1/cpu/cpu.cfs_period_us", "%s", space + (*space == ' '));
    int cpus = cgroup_cpu_limit(scratch_path("2"));

    if (flag_matches("^[0-9]{1,9} [1-9][0-9]{0,8}\n?$", text)) {
        assert_int_equal(cpus, ceill(strtold(text, NULL) / strtold(space, NULL)));
        assert_int_equal(cgroup_cpu_limit(scratch_path("1")), cpus);
    }
    assert_true(cpus == 0 || (cpus > 0 && flag_matches("^[ \t\r\n]*[0-9]", text)));
    assert_true(cgroup_cpu_limit(scratch_path("1")) >= 0);
}
