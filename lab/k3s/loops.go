package main

import (
	"context"
	"errors"
	"log"
	"time"
)

// fatalError ends a retry.
type fatalError struct{ error }

var errAgain = errors.New("")

// retry calls step until it succeeds or is fatal, and logs each new error once.
func retry(ctx context.Context, period time.Duration, what string, step func(context.Context) error) error {
	var logged string
	for ctx.Err() == nil {
		err := step(ctx)
		if err == nil || errors.As(err, new(fatalError)) {
			return err
		}
		if err.Error() != logged && !errors.Is(err, errAgain) && ctx.Err() == nil {
			log.Printf("%s: %v", what, err)
		}
		logged = err.Error()
		select {
		case <-ctx.Done():
		case <-time.After(period):
		}
	}
	return context.Cause(ctx)
}

// every calls step until ctx ends.
func every(ctx context.Context, period time.Duration, what string, step func(context.Context) error) {
	_ = retry(ctx, period, what, func(ctx context.Context) error {
		if err := step(ctx); err != nil {
			return err
		}
		return errAgain
	})
}
