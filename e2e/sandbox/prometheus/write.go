package prometheus

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"math"
	"net/http"
	"slices"
	"time"

	"github.com/golang/snappy"
	"google.golang.org/protobuf/encoding/protowire"
)

// seriesPerRequest bounds the memory that one request takes on both sides.
const seriesPerRequest = 2000

// Labels tell the series of one metric apart.
type Labels map[string]string

// Sample is a value at a time.
type Sample struct {
	Time  time.Time
	Value float64
}

// Series is a run of samples, oldest first.
type Series struct {
	Name    string
	Labels  Labels
	Samples []Sample
}

// Stale returns the marker with which a scrape says that a series has ended.
func Stale(at time.Time) Sample {
	return Sample{Time: at, Value: math.Float64frombits(0x7ff0000000000002)}
}

// Write stores samples. Prometheus refuses one that is older than its series' newest, or about
// an hour older than the newest of all; write a longer past in pieces, oldest first.
func (s *Server) Write(ctx context.Context, series ...Series) error {
	for batch := range slices.Chunk(series, seriesPerRequest) {
		var request []byte
		for _, one := range batch {
			request = appendField(request, 1, one.encode())
		}
		if err := s.post(ctx, snappy.Encode(nil, request)); err != nil {
			return fmt.Errorf("write to Prometheus: %w", err)
		}
	}
	return nil
}

func (s *Server) post(ctx context.Context, body []byte) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, s.URL()+"/api/v1/write", bytes.NewReader(body))
	if err != nil {
		return err
	}
	req.Header.Set("Content-Type", "application/x-protobuf")
	req.Header.Set("Content-Encoding", "snappy")
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusNoContent {
		reason, _ := io.ReadAll(resp.Body)
		return fmt.Errorf("%s: %s", resp.Status, bytes.TrimSpace(reason))
	}
	return nil
}

// encode returns the TimeSeries message of remote write 1.0. Its generated types would bring
// the whole Prometheus server into go.mod.
func (s Series) encode() []byte {
	labels := Labels{"__name__": s.Name}
	maps.Copy(labels, s.Labels)
	var message, part []byte
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		part = appendField(part[:0], 1, []byte(name))
		part = appendField(part, 2, []byte(labels[name]))
		message = appendField(message, 1, part)
	}
	for _, sample := range s.Samples {
		part = protowire.AppendTag(part[:0], 1, protowire.Fixed64Type)
		part = protowire.AppendFixed64(part, math.Float64bits(sample.Value))
		part = protowire.AppendTag(part, 2, protowire.VarintType)
		part = protowire.AppendVarint(part, uint64(sample.Time.UnixMilli()))
		message = appendField(message, 2, part)
	}
	return message
}

func appendField(message []byte, field protowire.Number, value []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(message, field, protowire.BytesType), value)
}
