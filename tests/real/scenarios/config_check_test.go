package scenarios

import (
	"context"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	wholeNumber = regexp.MustCompile(`^-?\d+$`)
	fraction    = regexp.MustCompile(`^-?\d+\.\d+$`)
	size        = regexp.MustCompile(`^"[\d.]+[KMGTP]?i?B"$`)
	duration    = regexp.MustCompile(`^"([\d.]+(d|h|m|s|ms|us))+"$`)
)

// variations are chosen by the look of the server's own value, so tidegate's table has no say in them.
func variations(value string) []string {
	switch {
	case wholeNumber.MatchString(value):
		return []string{`"4"`, "0", "-1", "100000"}
	case fraction.MatchString(value):
		return []string{`"0.5"`, "0.0", "7.5"}
	case size.MatchString(value):
		return []string{`"1Gi"`, `"0MB"`, `"4GB"`}
	case duration.MatchString(value):
		return []string{"10", `"0s"`, `"10h"`}
	case value == "true":
		return []string{`"true"`, "false"}
	case value == "false":
		return []string{"0", "true"}
	}
	return []string{`"other"`, "5"}
}

// samplesFrom takes each key as it is and in one variation, or in all of them with -every-config.
func samplesFrom(component string, settings []setting) (samples []sample) {
	for i, s := range settings {
		values := append(variations(s.value), s.value)
		if !*everyConfig {
			values = values[i%len(values):][:1]
		}
		for _, value := range values {
			samples = append(samples, sample{component, setting{s.key, value}.String()})
		}
	}
	return samples
}

// writtenSamples have several keys. In the file, a line is a component and its keys, joined by " ; ".
func writtenSamples(t *testing.T) (samples []sample) {
	text, err := os.ReadFile(inProject("tests/real/configs.txt"))
	if err != nil {
		t.Fatal(err)
	}
	for _, line := range strings.Split(string(text), "\n") {
		if component, keys, found := strings.Cut(line, " "); found && component != "#" {
			samples = append(samples, sample{component, strings.ReplaceAll(keys, " ; ", "\n") + "\n"})
		}
	}
	return samples
}

// inTables writes dotted keys under headings, as tidegate does: PD cannot read them otherwise.
func inTables(text string) (file string) {
	sections := map[string]string{}
	for _, line := range strings.SplitAfter(text, "\n") {
		key, _, _ := strings.Cut(line, " ")
		dot := strings.LastIndex(key, ".")
		sections[key[:max(dot, 0)]] += line[dot+1:]
	}
	for _, name := range slices.Sorted(maps.Keys(sections)) {
		if name != "" {
			file += "[" + name + "]\n"
		}
		file += sections[name]
	}
	return file
}

var pdTakesIt = regexp.MustCompile(`config check successful|contains undefined item|is deprecated`)

// serversVerdict is empty if the server takes the config, as under a limit of one CPU.
func serversVerdict(t *testing.T, s sample) string {
	folder := t.TempDir()
	file := filepath.Join(folder, "config.toml")
	if err := os.WriteFile(file, []byte(inTables(s.text)), 0o600); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	command := exec.CommandContext(ctx, filepath.Join(*programs, s.component+"-server"), "--config-check",
		"--config="+file, "--data-dir="+filepath.Join(folder, "data"))
	command.Dir, command.Env = folder, append(os.Environ(), "TIKV_CPU_CORES_QUOTA=1")
	// PD exits with 0 even on a fault, so only its words tell.
	if output, err := command.CombinedOutput(); err != nil || (s.component == "pd" && !pdTakesIt.Match(output)) {
		return "fatal: " + string(output)
	}
	return ""
}

// machinesMemory is what TiKV takes its limit to be here.
func machinesMemory(t *testing.T) string {
	text, err := os.ReadFile("/proc/meminfo")
	if err != nil {
		t.Fatal(err)
	}
	return strings.Fields(string(text))[1] + "Ki"
}

// These refuse what a server starts on, and dies of or loses data by later.
var beyondTheServersCheck = regexp.MustCompile(`^(data-not-kept|endpoint-moved)$`)

func TestConfigCheck(t *testing.T) {
	needPrograms(t)
	c := newCluster(t, "db")
	c.create("{pd: {replicas: 1}, tikv: {replicas: 1}}")
	samples := append(samplesFrom("tikv", c.storeSettings("db-tikv-0")), samplesFrom("pd", c.pdSettings())...)
	samples = append(samples, writtenSamples(t)...)
	findings := checked(t, manifests(samples, map[string]string{"cpu": "1", "memory": machinesMemory(t)}), len(samples))
	var fatal, caught int
	for i, s := range samples {
		verdict, refused := serversVerdict(t, s), refusal(findings[i])
		switch {
		case strings.Contains(verdict, "unknown configuration options"): // which only its check minds
			expect(t, "whether tidegate refuses "+s.text, refused != nil, false)
		case s.component == "pd" && strings.HasPrefix(s.text, "log.level"): // which it reads only after its check
		case verdict == "" && refused != nil && !beyondTheServersCheck.MatchString(refused.Rule):
			t.Errorf("wrongly refused: %s %q: %s", s.component, s.text, refused.Message)
		case verdict != "" && refused == nil:
			fatal++
			t.Logf("missed: %s %q: %.300s", s.component, s.text, lastLines(verdict, 2))
		case verdict != "":
			fatal++
			caught++
		}
	}
	t.Logf("of %d configs, %d are fatal, and tidegate refuses %d of those (%.1f%%)", len(samples), fatal, caught,
		100*float64(caught)/float64(fatal))
	if len(samples) < 200 || 100*caught < 95*fatal {
		t.Error("the aim is 95% of the fatal ones among at least 200")
	}
}
