package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"
)

func TestAReconcilerActsOnEachChange(t *testing.T) {
	events, rounds := make(chan string), make(chan struct{})
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if query := r.URL.Query(); query.Get("watch") != "true" || query.Get("labelSelector") != "a" {
			t.Errorf("got a request for %s", r.URL)
		}
		for http.NewResponseController(w).Flush() == nil {
			select {
			case event := <-events:
				fmt.Fprintln(w, event)
			case <-r.Context().Done():
				return
			}
		}
	}))
	defer api.Close()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	go reconciler{"test", []string{podsPath + "?labelSelector=a"}, time.Hour, func(ctx context.Context) error {
		select {
		case rounds <- struct{}{}:
			return nil
		case <-ctx.Done():
			return errors.New("nobody asked for this round")
		}
	}}.run(ctx, newClient(api.URL, nil))

	for _, cause := range []string{"the start", "the watch's start", "ADDED", "DELETED"} {
		if cause == "ADDED" || cause == "DELETED" {
			events <- `{"type":"` + cause + `"}`
		}
		select {
		case <-rounds:
		case <-ctx.Done():
			t.Fatalf("no round for %s", cause)
		}
	}
}
