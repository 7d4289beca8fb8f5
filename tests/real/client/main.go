// Client uses a database as TiDB does, through TiKV's own module and in transactions, so that it needs PD too.
// It is a program of its own because that module keeps its TLS settings for the whole process.
//
//	client -pd HOST:PORT [-certificates FOLDER] split   cuts the keys into regions
//	client ... write RUN   writes RUN-0, RUN-1... and reads back, until its input ends; prints each outcome
//	client ... check       reads the names on its input, and prints those that are lost
//
// Each line of output is "acknowledged NAME", "failed NAME ERROR" or "lost NAME".
package main

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"flag"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"time"

	pingcaplog "github.com/pingcap/log"
	"github.com/tikv/client-go/v2/config"
	"github.com/tikv/client-go/v2/txnkv"
)

const (
	regions  = 12
	pause    = 100 * time.Millisecond
	patience = time.Minute // for one transaction, with the module's own retries
	longest  = time.Hour   // of a run whose input never ends
)

// keysOf gives two keys in different regions, so that each write is a two-phase commit.
func keysOf(name string) [][]byte {
	first := int(sha256.Sum256([]byte(name))[0]) % regions
	return [][]byte{fmt.Appendf(nil, "%02d/%s", first, name), fmt.Appendf(nil, "%02d/%s", (first+1)%regions, name)}
}

func valueOf(key []byte) []byte {
	sum := sha256.Sum256(key)
	return bytes.Repeat(sum[:], 16)
}

func write(client *txnkv.Client, name string) error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	txn, err := client.Begin()
	if err != nil {
		return err
	}
	for _, key := range keysOf(name) {
		if err := txn.Set(key, valueOf(key)); err != nil {
			return err
		}
	}
	return txn.Commit(ctx)
}

// reportLost prints the names that do not read back whole. An error tells nothing about them.
func reportLost(client *txnkv.Client, names []string) error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	now, err := client.GetTimestamp(ctx)
	if err != nil {
		return err
	}
	var keys [][]byte
	for _, name := range names {
		keys = append(keys, keysOf(name)...)
	}
	found, err := client.GetSnapshot(now).BatchGet(ctx, keys)
	if err != nil {
		return err
	}
	differs := func(key []byte) bool { return !bytes.Equal(found[string(key)].Value, valueOf(key)) }
	for _, name := range names {
		if slices.ContainsFunc(keysOf(name), differs) {
			fmt.Println("lost", name)
		}
	}
	return nil
}

func keepWriting(client *txnkv.Client) error {
	ctx, stop := context.WithTimeout(context.Background(), longest)
	defer stop()
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		stop()
	}()
	var written []string
	for number := 0; ctx.Err() == nil; number++ {
		name := fmt.Sprintf("%s-%d", flag.Arg(1), number)
		err := write(client, name)
		if err == nil {
			fmt.Println("acknowledged", name)
			written = append(written, name)
			err = reportLost(client, []string{name, written[rand.IntN(len(written))]})
		}
		if err != nil {
			fmt.Printf("failed %s %q\n", name, err)
		}
		time.Sleep(pause)
	}
	return nil
}

func check(client *txnkv.Client) error {
	var names []string
	lines := bufio.NewScanner(os.Stdin)
	for lines.Scan() {
		names = append(names, lines.Text())
	}
	for batch := range slices.Chunk(names, 500) {
		if err := reportLost(client, batch); err != nil {
			return err
		}
	}
	return lines.Err()
}

func split(client *txnkv.Client) error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	var borders [][]byte
	for region := 1; region < regions; region++ {
		borders = append(borders, fmt.Appendf(nil, "%02d", region))
	}
	_, err := client.SplitRegions(ctx, borders, false, nil)
	return err
}

func main() {
	pd := flag.String("pd", "", "PD's address, as HOST:PORT")
	certificates := flag.String("certificates", "", "a folder with ca.crt, tls.crt and tls.key")
	flag.Parse()
	command := map[string]func(*txnkv.Client) error{"write": keepWriting, "check": check, "split": split}[flag.Arg(0)]
	if command == nil {
		log.Fatal("the commands are split, write and check")
	}

	// The module would log to standard output.
	logger, properties, err := pingcaplog.InitLoggerWithWriteSyncer(&pingcaplog.Config{Level: "warn"}, os.Stderr, os.Stderr)
	if err != nil {
		log.Fatal(err)
	}
	pingcaplog.ReplaceGlobals(logger, properties)
	if *certificates != "" {
		in := func(name string) string { return filepath.Join(*certificates, name) }
		config.UpdateGlobal(func(all *config.Config) {
			all.Security = config.NewSecurity(in("ca.crt"), in("tls.crt"), in("tls.key"), nil)
		})
	}

	client, err := txnkv.NewClient([]string{*pd})
	if err != nil {
		log.Fatal(err)
	}
	if err := command(client); err != nil {
		log.Fatal(err)
	}
	// This waits for the last commit's second phase.
	if err := client.Close(); err != nil {
		log.Fatal(err)
	}
}
