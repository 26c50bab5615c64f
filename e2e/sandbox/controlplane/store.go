package controlplane

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
)

// entriesPerWrite keeps a transaction within etcd's limits of 128 operations and 1.5 MiB.
const entriesPerWrite = 64

// Entry is an object as the API server keeps it in etcd.
type Entry struct {
	Key   []byte `json:"key"`
	Value []byte `json:"value"`
}

// Store writes straight to etcd, which fills a large cluster in seconds rather than minutes.
// Nothing validates the entries.
func (c *ControlPlane) Store(ctx context.Context, entries []Entry) error {
	for batch := range slices.Chunk(entries, entriesPerWrite) {
		var puts []map[string]Entry
		for _, entry := range batch {
			puts = append(puts, map[string]Entry{"requestPut": entry})
		}
		body, err := json.Marshal(map[string][]map[string]Entry{"success": puts})
		if err != nil {
			return err
		}
		if err := c.transact(ctx, body); err != nil {
			return fmt.Errorf("write to etcd: %w", err)
		}
	}
	return nil
}

func (c *ControlPlane) transact(ctx context.Context, body []byte) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, c.etcdURL+"/v3/kv/txn", bytes.NewReader(body))
	if err != nil {
		return err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	answer, err := io.ReadAll(resp.Body)
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", resp.Status, answer)
	}
	return err
}
