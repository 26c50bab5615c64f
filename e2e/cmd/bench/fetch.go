package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/rest"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/controlplane"
)

// queriesAtOnce keeps a query from running into its timeout while it shares the cores with all the others.
const queriesAtOnce = 3

// fetch repeats a run's lists and queries in parallel, and throws the answers away unparsed.
func fetch(ctx context.Context, sb *sandbox.Sandbox, requests []controlplane.Request, queries []query) (time.Duration, error) {
	config := sb.ControlPlane.Config(controlplane.Harness)
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		return 0, err
	}
	lists := map[string][]string{}
	for _, request := range requests {
		if request.Verb == "list" && request.Code == http.StatusOK {
			lists[request.Resource] = append(lists[request.Resource], config.Host+request.URI)
		}
	}
	began := time.Now()
	group, ctx := errgroup.WithContext(ctx)
	for _, pages := range lists {
		group.Go(func() error { return fetchPages(ctx, client, pages) })
	}
	slots := make(chan struct{}, queriesAtOnce)
	for _, q := range queries {
		slots <- struct{}{}
		group.Go(func() error {
			defer func() { <-slots }()
			return discard(q.send(ctx, sb.Prometheus.URL()))
		})
	}
	err = group.Wait()
	return time.Since(began), err
}

func fetchPages(ctx context.Context, client *http.Client, pages []string) error {
	for _, page := range pages {
		req, err := http.NewRequestWithContext(ctx, http.MethodGet, page, nil)
		if err != nil {
			return err
		}
		req.Header.Set("Accept", "application/vnd.kubernetes.protobuf, application/json")
		if err := discard(client.Do(req)); err != nil {
			return err
		}
	}
	return nil
}

func discard(resp *http.Response, err error) error {
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("fetch %s: %s", resp.Request.URL, resp.Status)
	}
	_, err = io.Copy(io.Discard, resp.Body)
	return err
}
