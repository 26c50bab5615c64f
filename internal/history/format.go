package history

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
)

const (
	// The version has a key of its own, so that it can be read whatever becomes of the records.
	// A new optional field needs no new version.
	versionKey, version = "version", "1"
	recordsKey          = "records"

	// maxBytes is half of what a ConfigMap may hold.
	maxBytes = 512 << 10
	// evictionShare is the room in which evictions do not give way to migrations.
	evictionShare = maxBytes / 8
	// maxDetail keeps a few of the scheduler's long messages from crowding out the other records.
	maxDetail = 512
)

var errNewer = errors.New("a newer virt-rebalancer wrote it")

// key tells one move from another, whoever wrote its record.
type key struct {
	namespace, name, migration string
	started                    int64
}

func keyOf(r move.Record) key {
	k := key{namespace: r.Namespace, name: r.Name, migration: r.Migration}
	if r.Migration == "" {
		k.started = r.Started.Unix()
	}
	return k
}

func oldestFirst(a, b move.Record) int {
	return cmp.Or(a.Started.Compare(b.Started), cmp.Compare(a.Namespace, b.Namespace),
		cmp.Compare(a.Name, b.Name), cmp.Compare(a.Migration, b.Migration))
}

// entry is a record with its JSON: as we would write it, and in full, with any fields of a later release.
type entry struct {
	record      move.Record
	known, full []byte
}

// stored is the content of a ConfigMap.
type stored map[key]entry

func (s stored) records() []move.Record { return s.changedSince(nil) }

func (s stored) changedSince(before stored) []move.Record {
	var changed []move.Record
	for k, e := range s {
		if !bytes.Equal(e.known, before[k].known) {
			changed = append(changed, e.record)
		}
	}
	slices.SortFunc(changed, oldestFirst)
	return changed
}

// merge lets theirs win, except that a move that has ended never gets under way again.
func merge(ours, theirs []move.Record) []move.Record {
	all := make(map[key]move.Record, len(ours))
	for _, r := range slices.Concat(ours, theirs) {
		if have, ok := all[keyOf(r)]; !ok || have.UnderWay() || !r.UnderWay() {
			all[keyOf(r)] = r
		}
	}
	return slices.SortedFunc(maps.Values(all), oldestFirst)
}

// decode returns the records that are sound, even with an error.
func decode(data map[string]string) (stored, error) {
	found := stored{}
	if v := data[versionKey]; v != version {
		if n, err := strconv.Atoi(v); err == nil && n > 0 {
			return found, fmt.Errorf("%w, in version %d of the format", errNewer, n)
		}
		return found, errors.New("it names no version")
	}
	var list []json.RawMessage
	if err := json.Unmarshal([]byte(data[recordsKey]), &list); err != nil {
		return found, err
	}
	var fault error
	for i, full := range list {
		if e, err := decodeEntry(full); err != nil {
			fault = fmt.Errorf("record %d: %w", i+1, err)
		} else {
			found[keyOf(e.record)] = e
		}
	}
	return found, fault
}

func decodeEntry(full []byte) (e entry, err error) {
	if err := json.Unmarshal(full, &e.record); err != nil {
		return e, err
	}
	switch r := e.record; {
	case r.Action == "" || r.Namespace == "" || r.Name == "" || r.Started.IsZero():
		return e, errors.New("it lacks its action, namespace, name or start")
	case r.Action == move.Migrate && r.UnderWay() && r.Migration == "":
		return e, errors.New("it is under way, but names no migration")
	}
	// Records from before mayReturn told it by their goal.
	e.record.MayReturn = e.record.MayReturn || e.record.Goal == move.Lifecycle
	e.full = full
	e.known, err = json.Marshal(e.record)
	return e, err
}

// encode writes one record a line. Past maxBytes it drops those that are least needed.
func encode(records []move.Record, before stored) (text string, kept stored, err error) {
	kept = stored{}
	size := 0
	records = merge(records, nil)
	for _, r := range records {
		if len(r.Detail) > maxDetail {
			r.Detail = strings.ToValidUTF8(r.Detail[:maxDetail], "")
		}
		known, err := json.Marshal(r)
		if err != nil {
			return "", nil, err
		}
		e := before[keyOf(r)]
		if !bytes.Equal(known, e.known) {
			e = entry{r, known, known}
		}
		kept[keyOf(r)] = e
		size += e.size()
	}
	for _, r := range leastNeededFirst(records, kept) {
		if size <= maxBytes {
			break
		}
		size -= kept[keyOf(r)].size()
		delete(kept, keyOf(r))
	}
	var lines []string
	for _, r := range records {
		if e, ok := kept[keyOf(r)]; ok {
			lines = append(lines, string(e.full))
		}
	}
	return "[\n" + strings.Join(lines, separator) + "\n]\n", kept, nil
}

const separator = ",\n"

func (e entry) size() int { return len(e.full) + len(separator) }

// leastNeededFirst puts the moves that have ended in the order in which a full history drops them.
// A VM's last success is what keeps it from going back, and the failures since are its back-off.
// Pods are cheaper to move, but the newest evictions keep a share, or one that fails would be repeated at once.
func leastNeededFirst(oldestFirst []move.Record, all stored) []move.Record {
	var oldEvictions, superseded, current, newEvictions []move.Record
	succeeded, evictionBytes := map[key]bool{}, 0
	for _, r := range slices.Backward(oldestFirst) {
		vm := key{namespace: r.Namespace, name: r.Name}
		switch {
		case r.UnderWay():
		case r.Action == move.Evict && evictionBytes >= evictionShare:
			oldEvictions = append(oldEvictions, r)
		case r.Action == move.Evict:
			evictionBytes += all[keyOf(r)].size()
			newEvictions = append(newEvictions, r)
		case succeeded[vm]:
			superseded = append(superseded, r)
		default:
			succeeded[vm] = r.Result == move.Succeeded
			current = append(current, r)
		}
	}
	order := slices.Concat(newEvictions, current, superseded, oldEvictions)
	slices.Reverse(order)
	return order
}
