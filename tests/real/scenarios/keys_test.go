package scenarios

// The keys that the servers themselves report, and what `tidegate check` says of configs made from them.

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

// A setting is a dotted key with its value in TOML.
type setting struct{ key, value string }

func (s setting) String() string { return s.key + " = " + s.value + "\n" }

// The start script sets these, or they name files, or the server reports them in another form than it reads.
var notForFiles = regexp.MustCompile(`addr|urls$|endpoints|(dir|path|file|filename|dirname)$|^(name|join|initial-cluster|cfg-path)|` +
	`^raftstore\.capacity|^security\.encryption\..*key|^schedule\.(schedulers|store-limit\.)|^labels|[A-Z]`)

func flatten(prefix string, section map[string]any, out *[]setting) {
	for _, name := range slices.Sorted(maps.Keys(section)) {
		if inner, isSection := section[name].(map[string]any); isSection {
			flatten(prefix+name+".", inner, out)
		} else if text, _ := json.Marshal(section[name]); section[name] != nil && !notForFiles.MatchString(prefix+name) {
			*out = append(*out, setting{prefix + name, string(text)})
		}
	}
}

func (c *cluster) reportedBy(url string) (settings []setting) {
	c.t.Helper()
	await(c.t, url+" answers", func() bool {
		reply, err := (&http.Client{Timeout: 15 * time.Second}).Get(url)
		if err != nil {
			return false
		}
		defer reply.Body.Close()
		var config map[string]any
		decoder := json.NewDecoder(reply.Body)
		decoder.UseNumber()
		if decoder.Decode(&config) == nil {
			flatten("", config, &settings)
		}
		return len(settings) > 0
	})
	return settings
}

func (c *cluster) storeSettings(pod string) []setting {
	return c.reportedBy(fmt.Sprintf("http://%s.%s-tikv-peer.%s.svc:20180/config?full=true", pod, c.name, c.namespace))
}

// PD's JSON has its booleans in quotes.
func (c *cluster) pdSettings() []setting {
	settings := c.reportedBy("http://" + c.pdAddress() + "/pd/api/v1/config")
	for i, s := range settings {
		if s.value == `"true"` || s.value == `"false"` {
			settings[i].value = strings.Trim(s.value, `"`)
		}
	}
	return settings
}

func valueOf(settings []setting, key string) string {
	if at := slices.IndexFunc(settings, func(s setting) bool { return s.key == key }); at >= 0 {
		return settings[at].value
	}
	return ""
}

// A sample is one component's config.
type sample struct{ component, text string }

type finding struct{ Name, Rule, Level, Message string }

// manifests gives a cluster for each sample, named by its position.
func manifests(samples []sample, limits map[string]string) string {
	var all strings.Builder
	for i, s := range samples {
		spec := map[string]any{"version": *release, "configUpdateStrategy": "RollingUpdate"}
		for _, name := range []string{"pd", "tikv"} {
			spec[name] = map[string]any{"replicas": 5, "requests": map[string]string{"storage": "100Gi"}, "limits": limits, "config": ""}
		}
		spec[s.component].(map[string]any)["config"] = s.text
		text, _ := json.Marshal(map[string]any{"apiVersion": "pingcap.com/v1alpha1", "kind": "TidbCluster",
			"metadata": map[string]string{"name": fmt.Sprintf("c%d", i)}, "spec": spec})
		fmt.Fprintf(&all, "---\n%s\n", text)
	}
	return all.String()
}

// checked gives the findings of each of `count` manifests.
func checked(t *testing.T, input string, count int, flags ...string) [][]finding {
	command := exec.Command(*tidegate, append([]string{"check", "--with-reconciler", "-o", "json", "-"}, flags...)...)
	command.Stdin = strings.NewReader(input)
	output, err := command.Output()
	var verdict struct{ Findings []finding }
	if json.Unmarshal(output, &verdict) != nil {
		t.Fatalf("tidegate check: %v", err)
	}
	found := make([][]finding, count)
	for _, f := range verdict.Findings {
		var position int
		if _, err := fmt.Sscanf(f.Name, "c%d", &position); err != nil {
			t.Fatalf("a finding is of %q", f.Name)
		}
		found[position] = append(found[position], f)
	}
	return found
}

func refusal(findings []finding) *finding {
	if at := slices.IndexFunc(findings, func(f finding) bool { return f.Level == "deny" }); at >= 0 {
		return &findings[at]
	}
	return nil
}

func needPrograms(t *testing.T) {
	if *tidegate == "" || *programs == "" {
		t.Skip("it needs -tidegate and -programs")
	}
}
