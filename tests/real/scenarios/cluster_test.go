package scenarios

// A TidbCluster in a namespace of its own, as kubectl shows it.

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
)

type cluster struct {
	t               *testing.T
	namespace, name string
	certificates    string // a folder, if it has TLS
	conditions      *history
}

// newCluster makes only the namespace.
func newCluster(t *testing.T, name string) *cluster {
	t.Parallel()
	namespace := "real-" + strings.ToLower(strings.ReplaceAll(strings.TrimPrefix(t.Name(), "Test"), "/", "-"))
	c := &cluster{t: t, namespace: namespace, name: name}
	c.kubectl("create", "namespace", namespace)
	t.Cleanup(func() {
		if t.Failed() {
			c.dump()
		}
		// Its servers would take their grace period from the next scenario.
		_, _ = c.try("", "delete", "namespace", namespace, "--wait=false")
		_, _ = c.try("", "wait", "--for=delete", "pods", "--all", "--timeout=2m")
	})
	return c
}

// try waits out a webhook that another scenario has just killed.
func (c *cluster) try(input string, arguments ...string) (output string, err error) {
	await(c.t, "the webhook answers", func() bool {
		output, err = run(input, append([]string{"kubectl", "-n", c.namespace}, arguments...)...)
		return err == nil || !strings.Contains(err.Error(), "failed calling webhook")
	})
	return output, err
}

func (c *cluster) kubectlWith(input string, arguments ...string) string {
	c.t.Helper()
	output, err := c.try(input, arguments...)
	if err != nil {
		c.t.Fatal(err)
	}
	return output
}

func (c *cluster) kubectl(arguments ...string) string {
	c.t.Helper()
	return c.kubectlWith("", arguments...)
}

// create applies cluster.yaml, with each change merged into its spec, and waits until it serves.
func (c *cluster) create(changes ...string) {
	c.t.Helper()
	text, err := os.ReadFile(inProject("tests/real/cluster.yaml"))
	if err != nil {
		c.t.Fatal(err)
	}
	manifest := strings.NewReplacer("RELEASE", *release, "name: db", "name: "+c.name).Replace(string(text))
	for _, change := range changes {
		manifest = c.kubectlWith(manifest, "patch", "--local", "-f", "-", "-o", "json", "--type=merge", "-p", inSpec(change))
	}
	c.kubectlWith(manifest, "apply", "-f", "-")
	c.conditions = watch(c.t, "-n", c.namespace, "get", "tc", c.name, "-o",
		`go-template={{range .status.conditions}}{{if eq .status "True"}}{{.type}}: {{.reason}}: {{.message}} | {{end}}{{end}}{{"\n"}}`)
	c.settle()
}

// inSpec takes YAML, as kubectl patch does.
func inSpec(change string) string {
	return "spec: " + change
}

func (c *cluster) edit(change string, values ...any) {
	c.t.Helper()
	c.kubectl("patch", "tc", c.name, "--type=merge", "-p", inSpec(fmt.Sprintf(change, values...)))
}

// settle waits as a pipeline would, and then for Ready.
func (c *cluster) settle() {
	c.t.Helper()
	for _, state := range []string{"condition=RolledOut", "condition=Ready"} {
		c.kubectl("wait", "tc/"+c.name, "--for="+state, "--timeout="+(patience-time.Second).String())
	}
}

func (c *cluster) awaitSaying(text string) {
	c.t.Helper()
	await(c.t, "a condition says "+text, func() bool { return c.conditions.lastHas(text) })
}

// field is empty if there is no such object.
func (c *cluster) field(object, path string) string {
	c.t.Helper()
	return c.kubectl("get", object, "--ignore-not-found", "-o", "jsonpath="+path)
}

func (c *cluster) selector(component string) string {
	return "app.kubernetes.io/instance=" + c.name + ",app.kubernetes.io/component=" + component
}

// each gives one field of each Pod of a component.
func (c *cluster) each(component, path string) []string {
	c.t.Helper()
	return strings.Fields(c.kubectl("get", "pods", "-l", c.selector(component), "-o", "jsonpath={.items[*]"+path+"}"))
}

func (c *cluster) podUIDs() []string {
	return append(c.each("pd", ".metadata.uid"), c.each("tikv", ".metadata.uid")...)
}

// expectKept says how many of those Pods must still be there.
func (c *cluster) expectKept(before []string, wanted int) {
	c.t.Helper()
	kept := slices.DeleteFunc(c.podUIDs(), func(uid string) bool { return !slices.Contains(before, uid) })
	expect(c.t, "the number of Pods that were not replaced", len(kept), wanted)
}

func (c *cluster) awaitReplaced(object, uid string) {
	c.t.Helper()
	await(c.t, object+" is replaced", func() bool {
		now := c.field(object, "{.metadata.uid}")
		return now != "" && now != uid
	})
}

// inPod is for a container that may be between two runs.
func (c *cluster) inPod(pod, script string) {
	c.t.Helper()
	await(c.t, pod+" has run: "+script, func() bool {
		_, err := c.try("", "exec", pod, "--", "sh", "-c", script)
		return err == nil
	})
}

// wipe empties the disks of those Pods while all their servers are stopped, and then lets them start again.
func (c *cluster) wipe(component string, pods ...string) {
	c.t.Helper()
	const inDebugMode, serving = "grep -q runmode /etc/podinfo/annotations", "grep -q -e -server /proc/1/comm"
	// The container's end may cut the command short.
	restart := func(pod string) { _, _ = c.try("", "exec", pod, "--", "sh", "-c", "kill 1") }
	for _, pod := range pods {
		c.kubectl("annotate", "pod", pod, "runmode=debug")
		c.inPod(pod, inDebugMode)
	}
	for _, pod := range pods {
		restart(pod)
	}
	for _, pod := range pods {
		c.inPod(pod, fmt.Sprintf("! %s && rm -rf /var/lib/%s/*", serving, component))
	}
	for _, pod := range pods {
		c.kubectl("annotate", "pod", pod, "runmode-")
		c.inPod(pod, "! "+inDebugMode)
		restart(pod)
	}
}

func (c *cluster) dump() {
	pods, _ := c.try("", "get", "pods", "-o", "wide")
	c.t.Logf("Pods:\n%s", pods)
	if c.conditions != nil {
		c.t.Logf("conditions:\n%s", c.conditions)
	}
	names, _ := c.try("", "get", "pods", "-o", "name")
	for _, name := range strings.Fields(names) {
		text, _ := c.try("", "logs", name)
		c.t.Logf("%s:\n%s", name, lastLines(text, 5))
	}
}

func expect[Value comparable](t *testing.T, what string, got, wanted Value) {
	t.Helper()
	if got != wanted {
		t.Errorf("%s is %v, not %v", what, got, wanted)
	}
}
