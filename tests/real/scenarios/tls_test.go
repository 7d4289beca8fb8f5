package scenarios

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// issueCertificates makes a CA, and one certificate that serves every role of the clusters with these names.
func (c *cluster) issueCertificates(clusters ...string) {
	c.certificates = c.t.TempDir()
	in := func(name string) string { return filepath.Join(c.certificates, name) }
	var names []string
	for _, name := range clusters {
		for _, host := range []string{name + "-pd", name + "-pd-peer", "*." + name + "-pd-peer", "*." + name + "-tikv-peer"} {
			names = append(names, fmt.Sprintf("DNS:%[1]s,DNS:%[1]s.%[2]s,DNS:%[1]s.%[2]s.svc", host, c.namespace))
		}
	}
	for _, options := range [][]string{
		{"-subj", "/CN=authority", "-keyout", in("ca.key"), "-out", in("ca.crt")},
		{"-subj", "/CN=member", "-keyout", in("tls.key"), "-out", in("tls.crt"), "-CA", in("ca.crt"), "-CAkey", in("ca.key"),
			"-addext", "basicConstraints=CA:FALSE", "-addext", "extendedKeyUsage=serverAuth,clientAuth",
			"-addext", "subjectAltName=IP:127.0.0.1," + strings.Join(names, ",")},
	} {
		if _, err := run("", append(strings.Fields("openssl req -x509 -newkey rsa:2048 -nodes -days 2"), options...)...); err != nil {
			c.t.Fatal(err)
		}
	}
	for _, name := range clusters {
		for _, role := range []string{"pd-cluster", "tikv-cluster", "cluster-client"} {
			c.kubectl("create", "secret", "generic", name+"-"+role+"-secret",
				"--from-file="+in("ca.crt"), "--from-file="+in("tls.crt"), "--from-file="+in("tls.key"))
		}
	}
}

func clientTLS(t *testing.T, folder string) *tls.Config {
	pair, err := tls.LoadX509KeyPair(filepath.Join(folder, "tls.crt"), filepath.Join(folder, "tls.key"))
	authority, _ := os.ReadFile(filepath.Join(folder, "ca.crt"))
	trusted := x509.NewCertPool()
	if err != nil || !trusted.AppendCertsFromPEM(authority) {
		t.Fatal("cannot read the certificates in ", folder)
	}
	return &tls.Config{Certificates: []tls.Certificate{pair}, RootCAs: trusted}
}

func TestTLS(t *testing.T) {
	c := newCluster(t, "db")
	c.issueCertificates("db", "more")
	c.create("{tlsCluster: {enabled: true}}")
	c.play(planned, func(*load) {
		before := c.podUIDs()
		// A joined store makes the two take turns, which go through another of PD's APIs.
		more := &cluster{t: t, namespace: c.namespace, name: "more"}
		more.create("{tlsCluster: {enabled: true}, cluster: {name: db}, pd: null, tikv: {replicas: 1}}")
		c.restartTogether(more)
		c.expectKept(before, 0)
		plain := *c
		plain.certificates = ""
		expect(t, "whether PD answers plain HTTP", plain.tryPD("/health", nil, nil), false)
	})
}

// followSwitch starts a client for the other scheme as soon as PD answers in it, so the longest stall is the outage.
func (l *load) followSwitch(certificates string) {
	c := l.c
	c.t.Helper()
	c.killTidegateAt("SwitchingTLS: Stopping")
	c.certificates = certificates
	await(c.t, "PD answers in the other scheme", func() bool { return c.tryPD("/members", nil, nil) })
	stopEarlier := l.stop
	l.start()
	stopEarlier()
	c.settle()

	var pd struct {
		Members []struct {
			Peers []string `json:"peer_urls"`
		}
	}
	c.askPD("/members", &pd)
	expect(c.t, "the number of PDs", len(pd.Members), 3)
	for _, member := range pd.Members {
		expect(c.t, "the number of a PD's peer addresses", len(member.Peers), 1)
		expect(c.t, "whether "+member.Peers[0]+" has TLS", strings.HasPrefix(member.Peers[0], "https:"), certificates != "")
	}
}

func TestSwitchTLS(t *testing.T) {
	const rule = "tls-switched"
	c := newCluster(t, "db")
	c.create()
	c.play(mishap, func(l *load) {
		before, members := c.podUIDs(), c.members()
		c.expectRefusal(rule, "patch", "tc", "db", "--type=merge", "-p", inSpec("{tlsCluster: {enabled: true}}"))
		c.annotate("tidegate.io/allow", rule+" until "+time.Now().Add(time.Hour).UTC().Format(time.RFC3339))
		c.edit("{tlsCluster: {enabled: true}}")
		c.awaitSaying("Blocked: CannotSwitchTLS")
		c.expectKept(before, 6)

		c.issueCertificates("db")
		l.followSwitch(c.certificates)
		c.edit("{tlsCluster: {enabled: false}}")
		c.awaitSaying("SwitchingTLS: Stopping")
		l.followSwitch("")
		expect(t, "whether PD has the members that it had", maps.Equal(c.members(), members), true)
	})
}
